"""Tells from a failed process's output which rule it ran into, and what its owner can do instead."""

import re

from ..job import Stage

_NETWORK_REFUSED = re.compile(r"Network is down|name resolution|OfflineMode|LocalEntryNotFound|outgoing traffic")
_FILE_REFUSED = re.compile(r"Permission denied(?! \(publickey)|Invalid cross-device link|Read-only file system")
_NO_NETWORK = (
    "Rule 'no network after the trial': the network is off while test audio is in use. Download what you need in "
    "setup.sh, or when the model first loads, and keep it on disk."
)
_OWN_PROCESSES = (
    "Rule 'own processes only': a submission may not signal, inspect or slow a process that it did not start, or use "
    "kernel keyrings or System V IPC."
)
_OWN_FILES = (
    "Rule 'own files only': a submission may not read the test data or the results, change asr-challenge's own files, "
    "or make a file in a folder above any of these. Write beside model.py, in $HOME or in $TMPDIR."
)
_IN_A_PRIVATE_VIEW = "Locally, your own files are read-only too, those in /tmp and /opt included."
_ON_A_SHARED_SYSTEM = (
    "Locally, your own files are read-only too. So are /tmp and /opt, since this system does not let a run have its "
    "own; a worker does, and so does --docker."
)
_ONLY_TMPDIR = (
    "Rule 'Pass 2 writes only to $TMPDIR': make scratch files with Python's tempfile, and make executables in "
    "setup.sh, since chmod has no effect in Pass 2. If it was reading, see rule 'own files only': the test data and "
    "the results cannot be read."
)
_NAME_TAKEN = "If you have something of that name in /tmp or /opt, move it: a worker starts without it."


def explain_refusal(
    output: str, stage: Stage, has_network: bool, on_users_computer: bool, in_private_view: bool
) -> str:
    """Empty if the output shows no refusal. The words are all ours, so they can go on a public page."""
    if on_users_computer and stage == "setup" and re.search("already exists|File exists|resource busy", output):
        return _NAME_TAKEN
    if not has_network and _NETWORK_REFUSED.search(output):
        return _NO_NETWORK
    if _FILE_REFUSED.search(output):
        if stage == "pass2":
            return _ONLY_TMPDIR
        if on_users_computer:
            return f"{_OWN_FILES} {_IN_A_PRIVATE_VIEW if in_private_view else _ON_A_SHARED_SYSTEM}"
        return _OWN_FILES
    return _OWN_PROCESSES if "Operation not permitted" in output else ""
