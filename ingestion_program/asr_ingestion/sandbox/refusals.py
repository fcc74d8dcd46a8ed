"""Tells from a failed process's output which rule it ran into, and what its owner can do instead."""

import re
from typing import NamedTuple

from ..job import Stage
from .abilities import CANNOT_MOVE_FILES


class Situation(NamedTuple):
    stage: Stage
    has_network: bool
    on_users_computer: bool
    in_private_view: bool
    lets_files_move: bool


_NETWORK_REFUSED = re.compile(
    r"Network is (down|unreachable)|name resolution|OfflineMode|LocalEntryNotFound|outgoing traffic"
)
_NO_NETWORK = (
    "Rule 'no network after the trial': the network is off while test audio is in use. Download what you need in "
    "setup.sh, or when the model first loads, and keep it on disk. Your own processes can talk by TCP on 127.0.0.1, "
    "but not by UDP."
)
_NO_IPV6 = "Rule 'no network after the trial': the passes have no IPv6. Use 127.0.0.1 rather than ::1."
_NO_OTHER_PROGRAM = (
    "None of the model's own processes listens there. If that is your helper, it has crashed or is not ready yet; "
    "start it in Model.__init__, since nothing outlives setup. Rule 'no network after the trial' allows no other."
)
_INTERRUPTED = "A signal came while the sandbox was checking a call. Use signal.siginterrupt(number, False)."
_NO_TERMINALS = "A submission cannot open a pseudo-terminal. Use pipes, as `subprocess` does."
_PORT_TAKEN = "That port is taken, by another program or another copy of the model. Bind to port 0 to get a free one."

_FILE_REFUSED = re.compile(r"Permission denied(?! \(publickey)|Invalid cross-device link|Read-only file system")
_OWN_FILES = (
    "Rule 'own files only': a submission may not read the test data or the results, or change asr-challenge's own "
    "files."
)
_ON_A_WORKER = "In / and /app, setup may make up to 32 folders, but no file, and cannot list, rename or remove any."
_LOCALLY = "Locally, only the submission's folder, $HOME, $TMPDIR{} can be written."
_NO_OWN_TMP = "/tmp and /opt cannot, since this system does not let a run have its own."
_ONLY_WHAT_IS_GIVEN = (
    "Like a worker, a local run has none of your own files or variables. Put what the model needs in the submission, "
    "or give it to `run` or `sweep` with --read PATH and --set KEY=VALUE."
)
_NOT_GIVEN = re.compile(r"No such file|NotFoundError|[Nn]ot found|not exist|KeyError|Repo id must")
_TRY_DOCKER = "A worker allows more, such as folders in / and /usr/local; run with --docker to get the same."
_OWN_FOLDERS = (
    "Rule 'Pass 2 writes only in its own folders': write beside model.py, in $HOME, /tmp or $TMPDIR, or in a folder "
    "that setup made in / or /opt. If it was reading, see rule 'own files only': the test data and the results cannot "
    "be read."
)

_ABOUT_PROCESSES = re.compile(
    r"kill|signal|ptrace|priority|affinity|prlimit|shmget|semget|msgget|keyctl", re.IGNORECASE
)
_OWN_PROCESSES = (
    "Rule 'own processes only': a submission may not signal, inspect or slow a process that it did not start, or use "
    "kernel keyrings or System V IPC."
)
_NO_PRIVILEGES = (
    "Rule 'no privileges': even as root, a submission cannot become another user, use sudo, mount, or change the "
    "system's settings. On a worker it is root already, so call apt-get without sudo."
)

_NAME_TAKEN = "If you have something of that name in /opt, move it: a worker starts without it."
_NOT_INSTALLED_HERE = "The workers' image may have programs that this computer lacks. Run with --docker to use it."


def explain_refusal(output: str, situation: Situation) -> str:
    """Empty if the output shows no refusal. The words are all ours, so they can go on a public page."""
    if situation.on_users_computer and situation.stage == "setup":
        if re.search("/opt/[^/\\s]+:? .*(already exists|File exists|resource busy)", output):
            return _NAME_TAKEN
        if re.search("(?<!sudo): command not found", output):
            return _NOT_INSTALLED_HERE
    if re.search("address already in use", output, re.IGNORECASE):
        return _PORT_TAKEN
    if "Interrupted system call" in output:
        return _INTERRUPTED
    if re.search("openpty|forkpty|pty devices", output):
        return _NO_TERMINALS
    if not situation.has_network:
        if "Connection refused" in output:
            return _NO_OTHER_PROGRAM
        if _NETWORK_REFUSED.search(output):
            return _NO_NETWORK
        if "[Errno 97] Address family" in output:  # Libraries that go on to use IPv4 print a warning in other words.
            return _NO_IPV6
    if not situation.lets_files_move and "Invalid cross-device link" in output:
        return CANNOT_MOVE_FILES
    if _FILE_REFUSED.search(output):
        advice = _about_files(situation)
        return f"{_ONLY_WHAT_IS_GIVEN} {advice}" if situation.on_users_computer else advice
    if "Operation not permitted" in output:
        return _OWN_PROCESSES if _ABOUT_PROCESSES.search(output) else _NO_PRIVILEGES
    if "sudo: " in output:
        return _NO_PRIVILEGES
    return _ONLY_WHAT_IS_GIVEN if situation.on_users_computer and _NOT_GIVEN.search(output) else ""


def _about_files(situation: Situation) -> str:
    if situation.in_private_view:
        here = _LOCALLY.format(", and new entries in /tmp and /opt")
    else:
        here = f"{_LOCALLY.format('')} {_NO_OWN_TMP}"
    if situation.stage == "pass2":
        as_on_a_worker = situation.in_private_view or not situation.on_users_computer
        return _OWN_FOLDERS if as_on_a_worker else f"{_OWN_FOLDERS} {here} Run with --docker to get a worker's rules."
    if situation.on_users_computer:
        return f"{_OWN_FILES} {here} {_TRY_DOCKER}"
    return f"{_OWN_FILES} {_ON_A_WORKER}"
