"""What a submission may do at each stage, and how a refusal is explained. See docs/confinement.md."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import broker, call_rules, kernel, landlock, seccomp
from .call_rules import Allowances
from .failures import OrganizerError
from .job import Job
from .outside_files import Recorder
from .private_view import PrivateView

Stage = Literal["setup", "trial", "pass2", "pass1"]

UNCONFINED = "This kernel cannot confine submissions (that takes Linux 6.12 or later with Landlock)"
_DEVICES = ("null", "zero", "full", "random", "urandom")
_GPU_DEVICES = ("nvidia*", "dri", "dxg", "kfd")
_SHARED_MEMORY = Path("/dev/shm")
_SYSTEM = [Path("/dev"), Path("/proc"), Path("/sys")]

_NETWORK_REFUSED = re.compile(r"Network is down|name resolution|OfflineMode|LocalEntryNotFound|outgoing traffic")
_FILE_REFUSED = re.compile(r"Permission denied(?! \(publickey)|Invalid cross-device link|Read-only file system")
_NO_NETWORK = "Rule 'no network after the trial': download in setup.sh or on the first load, into a cache."
_OWN_PROCESSES = "Rule 'own processes only': the supervisor, the clock and the kernel's shared tables are out of reach."
_OWN_FILES = (
    "Rule 'own files only': the test data, the results and the harness are out of reach, and no new entry can be made "
    "in a folder above them. Write beside model.py, in $HOME or in $TMPDIR."
)
_IN_A_PRIVATE_VIEW = "Locally, your own files are read-only too, those in /tmp and /opt included."
_ON_A_SHARED_SYSTEM = (
    "Locally, your own files are read-only too. So are /tmp and /opt, since this system does not let a run have its "
    "own; a worker does, and so does --docker."
)
_ONLY_TMPDIR = (
    "Rule 'Pass 2 writes only to $TMPDIR', or rule 'own files only': the test data and the results cannot be read. "
    "Use tempfile for scratch files, and set no file's mode: make executables in setup."
)
_NAME_TAKEN = "If you have something of that name in /tmp or /opt, move it: a worker starts without it."


def is_possible() -> bool:
    return landlock.abi() >= landlock.REQUIRED_ABI and seccomp.knows_this_processor()


@dataclass(frozen=True)
class _Rules:
    """One stage's."""

    writable: list[Path]
    ruleset: landlock.Ruleset
    allowances: Allowances
    call_filter: bytes


class Confinement:
    """All rules are made here, before any submitted code has run.

    A submission runs in one of three places:
    - a worker's container, which is thrown away afterwards, so setup may change nearly all of it;
    - a private view of a user's computer, with its own /tmp, /opt and /dev/shm;
    - a user's computer as it is, where the system allows no such view. The broker then guards what Landlock cannot.
    """

    def __init__(self, job: Job, hidden: list[Path], workspace: Path, gpu: bool, in_container: bool = False) -> None:
        self._job, self._workspace, self._gpu, self.in_container = job, workspace, gpu, in_container
        self._rules: dict[Stage, _Rules] = {}
        self._view: PrivateView | None = None
        self.has_broker = False
        if not is_possible():
            if job.private and not job.rehearsal:
                raise OrganizerError("confinement", f"{UNCONFINED}, so the private test data was not used.")
            return
        hidden = [path.resolve() for path in hidden]
        protected = [Path(__file__).resolve().parent.parent, *_loaded_libraries()]
        changeable = [Path("/")]
        if job.computer:
            protected += (Path(path).resolve() for path in job.computer.protected)
            changeable = [Path(folder) for folder in job.computer.writable]
            view = PrivateView(Path(job.computer.private_view), hidden, [workspace, *protected, *changeable])
            self._view = view if view.prepare() else None
        self.has_broker = not in_container and broker.is_available()
        readable = [workspace, *_all_but([Path("/"), *protected, *changeable], [*hidden, Path("/dev")])]
        in_setup = [workspace, *_all_but(changeable, [*hidden, *protected, *(() if job.computer else _SYSTEM)])]
        # What Pass 1 writes must not outlast the run, or a later setup could send it out.
        in_pass1 = [workspace] if job.computer else in_setup
        writable: dict[Stage, list[Path]] = {"setup": in_setup, "trial": in_setup, "pass2": [], "pass1": in_pass1}
        for stage, folders in writable.items():
            allowances = self._allowances(stage)
            call_filter = seccomp.assemble(call_rules.rules(allowances, supervisor=os.getpid()))
            self._rules[stage] = _Rules(folders, self._ruleset(stage, readable, folders), allowances, call_filter)

    @property
    def active(self) -> bool:
        return bool(self._rules)

    def has_network(self, stage: Stage) -> bool:
        return stage in ("setup", "trial") or self._job.allow_network

    def _allowances(self, stage: Stage) -> Allowances:
        shares_the_users_system = bool(self._job.computer) and not self._view
        modes_and_times: Literal["allowed", "brokered", "ignored"] = "allowed"
        if stage == "pass2":
            modes_and_times = "ignored"
        elif shares_the_users_system:
            modes_and_times = "brokered" if self.has_broker else "ignored"
        return Allowances(
            network=self.has_network(stage),
            modes_and_times=modes_and_times,
            system_v=stage != "pass2" and not shares_the_users_system,
            unnamed_files=stage != "pass2",
            brokered_shared_memory=self.has_broker and not self._view,
            # Not in Pass 2, where waiting for the broker would be on the clock.
            brokered_reads=self.has_broker and bool(self._job.computer) and stage != "pass2",
        )

    def _ruleset(self, stage: Stage, readable: list[Path], writable: list[Path]) -> landlock.Ruleset:
        ruleset = landlock.Ruleset()
        for folder in ("/dev", *(self._job.computer.import_path if self._job.computer else ())):
            ruleset.allow(folder, landlock.LIST)
        for path in readable:
            ruleset.allow(path, landlock.READ)
        devices = _DEVICES + _GPU_DEVICES if self._gpu else _DEVICES
        for path in (*writable, *(device for name in devices for device in Path("/dev").glob(name))):
            ruleset.allow(path, landlock.WRITE)
        if self._gpu:
            ruleset.allow("/proc", landlock.WRITE)  # CUDA names its threads there.
        if self.in_container:
            ruleset.allow(_SHARED_MEMORY, landlock.WRITE)
        if self._view:
            ruleset.allow("/", landlock.LIST)  # What is hidden is covered, so the folders above it can be listed.
            # This right reaches the user's entries that show in these folders. The view's mounts protect those.
            for folder in self._view.replacements.values():
                ruleset.allow(folder, landlock.READ if stage == "pass2" else landlock.WRITE)
        return ruleset

    def enter(self, stage: Stage, scratch: Path) -> int | None:
        """Confines the calling process, which may write in `scratch` too. Returns the listener for its broker."""
        if not self.active:
            return None
        rules = self._rules[stage]
        rules.ruleset.allow(scratch, landlock.WRITE)
        if self._view:
            writable = [*rules.writable, scratch, *([Path("/proc")] if self._gpu else [])]
            self._view.enter(writable, may_write_in_replacements=stage != "pass2")
            rules.ruleset.allow(_SHARED_MEMORY, landlock.WRITE)  # By now it is this process's own.
        kernel.give_up_privileges()
        rules.ruleset.enforce()
        return seccomp.install(rules.call_filter, with_listener=rules.allowances.needs_broker)

    def make_broker(self, stage: Stage, scratch: Path, record: Path) -> broker.Broker | None:
        """For the warden of a process that has yet to start."""
        if not self.active or not (allowances := self._rules[stage].allowances).needs_broker:
            return None
        shared_memory, recorder = None, None
        if allowances.brokered_shared_memory:
            (scratch / "shm").mkdir()
            shared_memory = os.open(scratch / "shm", os.O_PATH)
        if allowances.brokered_reads:
            recorder = Recorder(record, own_folders=[*self._rules["setup"].writable, scratch])
        return broker.Broker([*self._rules[stage].writable, scratch], shared_memory, recorder)

    def explain(self, stage: Stage, output: str) -> str:
        """What a failed process seems to have run into, in our own words."""
        if not self.active:
            return ""
        if self._job.computer and stage == "setup" and re.search("already exists|File exists|resource busy", output):
            return _NAME_TAKEN
        if not self.has_network(stage) and _NETWORK_REFUSED.search(output):
            return _NO_NETWORK
        if _FILE_REFUSED.search(output):
            if stage == "pass2":
                return _ONLY_TMPDIR
            if self._job.computer:
                return f"{_OWN_FILES} {_IN_A_PRIVATE_VIEW if self._view else _ON_A_SHARED_SYSTEM}"
            return _OWN_FILES
        return _OWN_PROCESSES if "Operation not permitted" in output else ""


def _all_but(roots: Iterable[Path], excluded: list[Path]) -> Iterator[Path]:
    """Landlock only allows, so a folder above an excluded one gives way to its other entries."""
    barred = {path.resolve() for path in excluded}
    above = {parent for path in barred for parent in path.parents}
    pending = [root.resolve() for root in roots]
    while pending:
        path = pending.pop()
        if path in barred:
            continue
        if path not in above:
            yield path
        elif os.access(path, os.R_OK):
            pending += path.iterdir()


def _loaded_libraries() -> list[Path]:
    """Files mapped into the supervisor that a write in place would change under it.

    In a container's overlay file system a write goes to a copy, so there the image can stay wholly writable.
    """
    if re.search(r"^\S+ / overlay ", Path("/proc/self/mounts").read_text(errors="replace"), re.MULTILINE):
        return []
    mapped = set(re.findall(r" (/.*)$", Path("/proc/self/maps").read_text(errors="replace"), re.MULTILINE))
    return [Path(path) for path in mapped if os.path.exists(path) and not os.statvfs(path).f_flag & os.ST_RDONLY]
