"""What a submission may do at each stage. call_rules.py has the system calls. See docs/confinement.md."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from .. import INGESTION_PACKAGE
from ..failures import NEEDS_A_BROKER, OrganizerError
from ..job import Job, Stage
from ..machine import sockets
from . import abilities, call_rules
from .broker import Broker, Handler, loopback, signals
from .broker.files import OwnFiles
from .broker.opening import Opener
from .broker.top_folders import TopFolders
from .call_rules import Allowances, Network
from .linux import kernel, landlock, seccomp
from .own_folders import ContainerFolders
from .private_view import PrivateView
from .refusals import Situation, explain_refusal
from .run_folders import RunFolders

_DEVICES = ("null", "zero", "full", "random", "urandom")
_GPU_DEVICES = ("nvidia*", "dri", "dxg", "kfd")
_SHARED_MEMORY = Path("/dev/shm")
_SYSTEM = [Path("/dev"), Path("/proc"), Path("/sys")]
_PREPARATION = ("setup", "trial")
_LIBRARIES_ARE_CLOSED = (
    "This container's storage is not an overlay file system, so the folders of the system's libraries are read-only "
    "and apt may fail. Docker's default storage has no such limit."
)


class Confinement:
    """The paths are chosen before any submitted code has run, but for Pass 2's folders, which follow the trial.

    Each process gets a ruleset of its own. No stage may write in the folder above a path that it has a rule for, so a
    submission cannot put something else at such a path.

    A submission runs in one of three places:
    - a worker's container, which is thrown away afterwards, so setup may change nearly all of it;
    - a private view of a user's computer, with its own /tmp, /opt, /dev/shm and 127.0.0.1;
    - a user's computer as it is, where the system allows no such view. The broker then guards what Landlock cannot.
    """

    def __init__(self, job: Job, folders: RunFolders, gpu: bool) -> None:
        workspace, in_container = folders.workspace, folders.in_container
        self._job, self._workspace, self._gpu, self.in_container = job, workspace, gpu, in_container
        self._supervisor = os.getpid()
        self._abilities = abilities.of_this_kernel()
        self._writable: dict[Stage, list[Path]] = {}
        self._has_own_network = in_container and sockets.network_is_ours_alone()
        self._view: PrivateView | None = None
        self._top_folders: TopFolders | None = None
        self._container_folders: ContainerFolders | None = None
        self.own_folders = [workspace]  # Pass 2 may write in these.
        self.limits: list[str] = []
        self.loopback_used = loopback.UseFlag()
        if self._abilities.obstacle:
            if job.hosted and job.data_folder:
                raise OrganizerError("confinement", f"{self.why_not_active}. The private test data was not used.")
            return
        if job.hosted and job.data_folder and not self._abilities.has_broker:
            raise OrganizerError("confinement", f"{NEEDS_A_BROKER} The private test data was not used.")
        hidden = [path.resolve() for path in folders.hidden]
        libraries = _loaded_libraries()
        protected = [INGESTION_PACKAGE.parent, folders.upload, *libraries]
        readable, changeable, spares = [Path("/"), *protected], [Path("/")], []
        self.limits += self._abilities.limits
        if job.users_computer:
            changeable = [Path(folder) for folder in job.users_computer.writable]
            readable = [INGESTION_PACKAGE, *map(Path, job.users_computer.readable)]
            view = PrivateView(Path(job.users_computer.private_view), hidden, [workspace, *readable, *changeable])
            if view.prepare():
                self._view = view
                self.own_folders += view.replacements.values()
        elif in_container:
            self._top_folders = TopFolders(hidden, folders.scratch / "spares")
            self._container_folders = ContainerFolders([*hidden, *protected, *_SYSTEM], self._top_folders)
            spares = self._top_folders.spares
            if libraries:
                self.limits.append(_LIBRARIES_ARE_CLOSED)
        self._readable = [workspace, *_all_but([*readable, *changeable], [*hidden, Path("/dev")])]
        kernel_folders = [] if job.users_computer else _SYSTEM  # A user's cache folder may well be in /dev/shm.
        in_setup = [workspace, *spares, *_all_but(changeable, [*hidden, *protected, *kernel_folders])]
        # What Pass 1 writes must not outlast the run, or a later setup could send it out.
        in_pass1 = [workspace] if job.users_computer else in_setup
        self._writable = {"setup": in_setup, "trial": in_setup, "pass2": [], "pass1": in_pass1}
        self._allowed = {stage: self._allowances(stage) for stage in self._writable}

    @property
    def active(self) -> bool:
        return bool(self._writable)

    @property
    def why_not_active(self) -> str:
        return f"This system cannot confine submissions: {self._abilities.obstacle}"

    @property
    def passes_have_own_network(self) -> bool:
        return self._network("pass1") == "own namespace"

    def end_preparation(self) -> None:
        """Settles which folders are the submission's own."""
        if self._top_folders and self._container_folders:
            self._top_folders.remove_spares()
            self.own_folders += self._container_folders.after_the_trial()
        if self.active:
            self._writable["pass2"] = [self._workspace] if self._view else self.own_folders

    def _network(self, stage: Stage) -> Network:
        if stage in _PREPARATION or self._job.allow_network:
            return "open"
        if self._view:
            return "own namespace"
        if self._abilities.has_broker and self._has_own_network:
            return "own loopback"
        if self._abilities.has_broker and loopback.tells_own_packets_apart():
            return "shared loopback"
        return "unix sockets"

    def _allowances(self, stage: Stage) -> Allowances:
        has_broker = self._abilities.has_broker
        shares_the_users_system = bool(self._job.users_computer) and not self._view
        # In a private view, all that the stage may not write is mounted read-only. That stops any change to it.
        modes_and_times: Literal["allowed", "brokered", "ignored"] = "allowed"
        if not self._view and has_broker:
            modes_and_times = "brokered"
        elif not self._view and (shares_the_users_system or stage == "pass2"):
            modes_and_times = "ignored"
        return Allowances(
            network=self._network(stage),
            unix_datagrams=self._gpu and self._network(stage) in ("own namespace", "own loopback"),
            modes_and_times=modes_and_times,
            system_v=stage != "pass2" and not shares_the_users_system,
            unnamed_files=stage != "pass2",
            brokered_shared_memory=has_broker and not self._view and not self.in_container,
            brokered_folders=has_broker and bool(self._top_folders) and stage in _PREPARATION,
            brokered_writes=has_broker and self._gpu,
            brokered_signals=not self._abilities.judges_signals,
            brokered_truncation=not self._abilities.judges_truncation and not self._view,
        )

    def _ruleset(self, writable: list[Path]) -> landlock.Ruleset:
        ruleset = landlock.Ruleset(self._abilities.landlock)
        for folder in ("/dev", *(self._job.users_computer.import_path if self._job.users_computer else ())):
            ruleset.allow(folder, landlock.LIST)
        for path in self._readable:
            ruleset.allow(path, landlock.READ)
        devices = _DEVICES + _GPU_DEVICES if self._gpu else _DEVICES
        for path in (*writable, *(device for name in devices for device in Path("/dev").glob(name))):
            ruleset.allow(path, landlock.WRITE)
        if self._view:
            for path in self._view.readable:  # What is hidden is covered, so the folders above it can be listed.
                ruleset.allow(path, landlock.LIST)
            # This right reaches the user's entries that show in these folders. The view's mounts protect those.
            for folder in self._view.replacements.values():
                ruleset.allow(folder, landlock.WRITE)
        return ruleset

    def enter(self, stage: Stage, scratch: Path) -> int | None:
        """Confines the calling process, which may write in `scratch` too. Returns the listener for its broker."""
        if not self.active:
            return None
        writable, allowances = self._writable_now(stage, scratch), self._allowed[stage]
        ruleset = self._ruleset(writable)
        if self._view:
            self._view.enter(writable, has_network=allowances.network == "open")
            ruleset.allow(_SHARED_MEMORY, landlock.WRITE)  # By now it is this process's own.
        kernel.give_up_privileges()
        ruleset.enforce()
        rules = call_rules.rules(allowances, watchers=(self._supervisor, os.getppid()))
        return seccomp.install(seccomp.assemble(rules), with_listener=allowances.needs_broker)

    def make_broker(self, stage: Stage, scratch: Path) -> Broker:
        """For the warden of a process that has yet to start. The filter decides which calls reach these handlers."""
        if not self.active:
            return Broker()
        allowances, shared_memory = self._allowed[stage], None
        if allowances.brokered_shared_memory:
            (scratch / "shm").mkdir()
            shared_memory = os.open(scratch / "shm", os.O_PATH)
        opener = Opener(shared_memory)
        own_files = OwnFiles(self._writable_now(stage, scratch), self._top_folders_made_by(stage))
        tcp = loopback.Loopback(own_files, self.loopback_used, is_shared=allowances.network == "shared loopback")
        handlers: dict[str, Handler] = {
            **dict.fromkeys(("open", "openat"), opener.open),
            **dict.fromkeys(call_rules.LINKING_AND_UNLINKING, opener.link_or_unlink),
            **dict.fromkeys(call_rules.CHANGING_MODE_OR_TIMES, own_files.change_mode_or_times),
            **dict.fromkeys(call_rules.SIGNALLING, signals.send_signal),
            "truncate": own_files.truncate,
            "socket": tcp.make_socket,
            "connect": tcp.connect,
        }
        if self._top_folders:
            handlers |= dict.fromkeys(call_rules.MAKING_FOLDERS, self._top_folders.make_folder)
        return Broker(handlers, descriptors=[] if shared_memory is None else [shared_memory])

    def _writable_now(self, stage: Stage, scratch: Path) -> list[Path]:
        shared_memory = [_SHARED_MEMORY] if self.in_container else []
        return [*self._writable[stage], scratch, *shared_memory, *self._top_folders_made_by(stage)()]

    def _top_folders_made_by(self, stage: Stage) -> Callable[[], Iterable[Path]]:
        """Pass 2 has those that can be put back afterwards among its own folders."""
        return self._top_folders.made if self._top_folders and stage != "pass2" else tuple

    def explain(self, stage: Stage, output: str) -> str:
        """What a failed process seems to have run into, in our own words."""
        if not self.active:
            return ""
        situation = Situation(
            stage,
            has_network=self._network(stage) == "open",
            on_users_computer=bool(self._job.users_computer),
            in_private_view=bool(self._view),
            lets_files_move=self._abilities.lets_files_move,
        )
        return explain_refusal(output, situation)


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
