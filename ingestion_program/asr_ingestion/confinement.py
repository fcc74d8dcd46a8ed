"""What a submission may do at each stage, and how a refusal is explained. See docs/confinement.md."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from . import kernel
from .failures import OrganizerError
from .job import Job

Stage = Literal["setup", "trial", "pass2", "pass1"]

UNCONFINED = "This kernel cannot confine submissions (that takes Linux 6.12 or later with Landlock)"
_DEVICES = ("null", "zero", "full", "random", "urandom", "shm")
_GPU_DEVICES = ("nvidia*", "dri", "dxg", "kfd")
_SYSTEM = [Path("/dev"), Path("/proc"), Path("/sys")]

_NETWORK_REFUSED = re.compile(r"Network is down|name resolution|OfflineMode|LocalEntryNotFound|outgoing traffic")
_NO_NETWORK = "Rule 'no network after the trial': download in setup.sh or on the first load, into a cache."
_OWN_PROCESSES = "Rule 'own processes only': the supervisor, the clock and the kernel's shared tables are out of reach."
_OWN_FILES = (
    "Rule 'own files only': the test data, the results and the harness are out of reach, and no new entry can be made "
    "in a folder above them. Write beside model.py, in $HOME or in $TMPDIR."
)
_ON_A_COMPUTER = "Locally, other folders are closed too, except that setup may use /opt and /tmp if you can."
_ONLY_TMPDIR = (
    "Rule 'Pass 2 writes only to $TMPDIR', or rule 'own files only': the test data and the results cannot be read. "
    "Use tempfile for scratch files, and set no file's mode: make executables in setup."
)
_LEFT_OVER = "If an earlier run made that outside $HOME and the submission's folder, remove it: a worker starts clean."


class Confinement:
    """All rules are made here, before any submitted code has run."""

    def __init__(self, job: Job, hidden: list[Path], workspace: Path, gpu: bool) -> None:
        self._stages: dict[Stage, tuple[kernel.Ruleset, bytes]] = {}
        self._job = job
        if kernel.landlock_abi() < kernel.REQUIRED_ABI:
            if job.private and not job.rehearsal:
                raise OrganizerError("confinement", f"{UNCONFINED}, so the private test data was not used.")
            return
        harness = Path(__file__).resolve().parent
        protected = [harness.parent, *_loaded_libraries()]
        shared = [Path("/")]
        if job.computer:
            protected += map(Path, job.computer.protected)
            shared = [Path(folder) for folder in job.computer.writable]
        readable = list(_all_but([Path("/"), *protected, *shared], [*hidden, Path("/dev")]))
        for_setup = [workspace, *_all_but(shared, [*hidden, *protected, *_SYSTEM])]
        # What Pass 1 writes must not outlast the run, or a later setup could send it out.
        for_pass1 = [workspace] if job.computer else for_setup
        devices = [path for name in _DEVICES + _GPU_DEVICES * gpu for path in Path("/dev").glob(name)]
        devices += [Path("/proc")] * gpu  # CUDA names its threads there.
        writable: dict[Stage, list[Path]] = {"setup": for_setup, "trial": for_setup, "pass2": [], "pass1": for_pass1}
        for stage, folders in writable.items():
            ruleset = kernel.Ruleset()
            for folder in ("/dev", *(job.computer.import_path if job.computer else ())):
                ruleset.allow(folder, kernel.LIST)
            for path in (*readable, workspace):
                ruleset.allow(str(path), kernel.READ)
            for path in (*folders, *devices):
                ruleset.allow(str(path), kernel.WRITE)
            seccomp = kernel.seccomp_filter(os.getpid(), self.has_network(stage), traces=stage != "pass2")
            self._stages[stage] = ruleset, seccomp

    @property
    def active(self) -> bool:
        return bool(self._stages)

    def has_network(self, stage: Stage) -> bool:
        return stage in ("setup", "trial") or self._job.allow_network

    def prepare(self, stage: Stage, scratch: str) -> Callable[[], None]:
        """What a new process calls to confine itself, with `scratch` as its TMPDIR."""
        if not self.active:
            return lambda: None
        ruleset, seccomp = self._stages[stage]
        ruleset.allow(scratch, kernel.WRITE)
        return partial(kernel.confine, ruleset, seccomp)

    def explain(self, stage: Stage, output: str) -> str:
        """What a failed process seems to have run into, in our own words."""
        local = bool(self._job.computer)
        if local and stage == "setup" and re.search("already exists|File exists", output):
            return _LEFT_OVER
        if not self.active:
            return ""
        if not self.has_network(stage) and _NETWORK_REFUSED.search(output):
            return _NO_NETWORK
        if re.search(r"Permission denied(?! \(publickey)|Invalid cross-device link", output):
            return _ONLY_TMPDIR if stage == "pass2" else f"{_OWN_FILES} {_ON_A_COMPUTER * local}"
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
