"""What a submission may do at each stage. call_rules.py has the system calls. See docs/confinement.md."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .. import INGESTION_PACKAGE
from ..failures import OrganizerError
from ..job import Job, Stage
from . import broker, call_rules
from .call_rules import Allowances
from .linux import kernel, landlock, seccomp
from .outside_files import Recorder
from .private_view import PrivateView
from .refusals import explain_refusal

UNCONFINED = "This kernel cannot confine submissions (that takes Linux 6.12 or later with Landlock)"
_DEVICES = ("null", "zero", "full", "random", "urandom")
_GPU_DEVICES = ("nvidia*", "dri", "dxg", "kfd")
_SHARED_MEMORY = Path("/dev/shm")
_SYSTEM = [Path("/dev"), Path("/proc"), Path("/sys")]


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
            if job.hosted and job.data_folder:
                raise OrganizerError("confinement", f"{UNCONFINED}, so the private test data was not used.")
            return
        hidden = [path.resolve() for path in hidden]
        protected = [INGESTION_PACKAGE.parent, *_loaded_libraries()]
        changeable = [Path("/")]
        if job.users_computer:
            protected += (Path(path).resolve() for path in job.users_computer.protected)
            changeable = [Path(folder) for folder in job.users_computer.writable]
            view = PrivateView(Path(job.users_computer.private_view), hidden, [workspace, *protected, *changeable])
            self._view = view if view.prepare() else None
        self.has_broker = not in_container and broker.is_available()
        readable = [workspace, *_all_but([Path("/"), *protected, *changeable], [*hidden, Path("/dev")])]
        kernel_folders = [] if job.users_computer else _SYSTEM  # A user's cache folder may well be in /dev/shm.
        in_setup = [workspace, *_all_but(changeable, [*hidden, *protected, *kernel_folders])]
        # What Pass 1 writes must not outlast the run, or a later setup could send it out.
        in_pass1 = [workspace] if job.users_computer else in_setup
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
        shares_the_users_system = bool(self._job.users_computer) and not self._view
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
            brokered_reads=self.has_broker and bool(self._job.users_computer) and stage != "pass2",
        )

    def _ruleset(self, stage: Stage, readable: list[Path], writable: list[Path]) -> landlock.Ruleset:
        ruleset = landlock.Ruleset()
        for folder in ("/dev", *(self._job.users_computer.import_path if self._job.users_computer else ())):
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
            writable = [*rules.writable, scratch]
            if self._gpu:
                writable.append(Path("/proc"))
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
        return explain_refusal(
            output,
            stage,
            has_network=self.has_network(stage),
            on_users_computer=bool(self._job.users_computer),
            in_private_view=bool(self._view),
        )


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
