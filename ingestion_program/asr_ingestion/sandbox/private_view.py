"""A submission's own view of a user's computer, where the system allows user namespaces.

In it:
- every file is read-only, down to its mode and times, but for the folders that the stage may write in;
- hidden files and folders are covered, so that not even their sizes show;
- /tmp and /opt are the run's own. Of what the user has there, they show only what may be read;
- /dev/shm and System V's tables start empty, and end with the process;
- once the network is off, 127.0.0.1 is the process's own, and there is no other address.
"""

import fcntl
import os
import socket
import stat
import struct
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .linux import kernel, seccomp

_SHARED_MEMORY = Path("/dev/shm")
_REPLACED = ("tmp", "opt")

# Options of unshare(2), mount(2), open_tree(2), move_mount(2) and mount_setattr(2).
_NEW_MOUNTS, _NEW_SYSTEM_V, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
_WITH_SUBMOUNTS, _NOT_SHARED = 0x4000, 0x40000
_COPY_THE_MOUNT = 1
_FROM_THE_DESCRIPTOR = 4
_DO_NOT_FOLLOW, _THE_DESCRIPTOR_ITSELF, _RECURSIVELY = 0x100, 0x1000, 0x8000
_READ_ONLY = 1
_WORKING_FOLDER = -100
# An ioctl request of netdevice(7), and its option.
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


@dataclass(frozen=True)
class PrivateView:
    folder: Path  # Holds the run's /tmp and /opt. The submission cannot reach this folder itself.
    hidden: Collection[Path]
    readable: Collection[Path]  # Real paths. They show even within a hidden folder.

    @property
    def replacements(self) -> dict[Path, Path]:
        """The folders that the run has its own of, and where those are kept."""
        return {Path("/", name).resolve(): self.folder / name for name in _REPLACED if Path("/", name).is_dir()}

    def prepare(self) -> bool:
        """Makes its folders, and says whether this system allows such a view."""
        for folder in self.replacements.values():
            folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "closed_folder").mkdir(mode=0, exist_ok=True)
        (self.folder / "closed_file").touch(mode=0)
        return kernel.succeeds_in_a_child(lambda: self.enter([], has_network=False))

    def enter(self, writable: Sequence[Path], has_network: bool) -> None:
        """For this process and all that it starts."""
        _enter_namespaces()
        if not has_network:
            _leave_the_network()
        # A copy keeps the rights that it had when it was made.
        shown = {path: _copy(_hold(path)) for path in writable}
        replacements = {place: _copy(_hold(folder)) for place, folder in self.replacements.items()}
        _make_read_only(Path("/"), recursively=True)
        wanted = {*self.readable, *writable}
        # In a replaced folder, the way to what is wanted shows, and nothing beside that way.
        on_the_way = {
            above
            for path in wanted
            for above in path.parents
            if above.parent in replacements and wanted.isdisjoint((above, *above.parents))
        }
        covered = {path for path in self.hidden if path.exists()} | on_the_way | {_SHARED_MEMORY}
        for path in set(self.readable) - covered - set(shown):
            if path.exists() and not covered.isdisjoint(path.parents):
                shown[path] = _copy(_hold(path))
        self._cover_and_show(covered, shown)
        for place, own in replacements.items():
            _replace(place, own, wanted | on_the_way)

    def _cover_and_show(self, covered: set[Path], shown: Mapping[Path, int]) -> None:
        """Outer paths come first, since a folder that is shown may lie in a covered one, and hold another."""
        closed_folder, closed_file = _hold(self.folder / "closed_folder"), _hold(self.folder / "closed_file")
        above_shown = {parent for path in shown for parent in path.parents}
        passages = []
        for path in sorted({*covered, *shown}, key=lambda path: len(path.parts)):
            if path in shown:
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    _make_mount_point(path, os.fstat(shown[path]).st_mode)
                _attach(shown[path], path)
            elif not path.exists():
                continue  # An outer cover hides it already.
            elif path == _SHARED_MEMORY:
                _mount_empty_folder(path, "1777")
            elif path in above_shown:
                _mount_empty_folder(path, "111")
                passages.append(path)
            else:
                _attach(_copy(closed_folder if path.is_dir() else closed_file), path)
        for path in passages:
            _make_read_only(path)


def _enter_namespaces() -> None:
    user, group = os.geteuid(), os.getegid()
    kernel.call("unshare", _NEW_USERS | _NEW_MOUNTS | _NEW_SYSTEM_V)
    Path("/proc/self/setgroups").write_bytes(b"deny")
    Path("/proc/self/uid_map").write_bytes(f"{user} {user} 1".encode())
    Path("/proc/self/gid_map").write_bytes(f"{group} {group} 1".encode())
    kernel.call("mount", None, b"/", None, _WITH_SUBMOUNTS | _NOT_SHARED, None)


def _leave_the_network() -> None:
    kernel.call("unshare", _NEW_NETWORK)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("=16sH22x", b"lo", _UP))


def _replace(place: Path, own: int, wanted: set[Path]) -> None:
    """Puts the run's own folder at `place`, with those of the user's entries that are wanted mounted in it."""
    users = os.open(place, os.O_RDONLY | os.O_DIRECTORY)
    _attach(own, place)
    for name in os.listdir(users):
        path = place / name
        if wanted.isdisjoint((path, *path.parents)):
            continue
        with suppress(OSError):  # It has gone meanwhile, or the submission has made something else of that name.
            mode = os.stat(name, dir_fd=users, follow_symlinks=False).st_mode
            if stat.S_ISLNK(mode):
                path.symlink_to(os.readlink(name, dir_fd=users))
            elif stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                with suppress(FileExistsError):
                    _make_mount_point(path, mode)
                _attach(_copy(users, name), path)


def _hold(path: Path) -> int:
    """A descriptor that still leads to the file once its path is covered."""
    return os.open(path, os.O_PATH)


def _copy(held: int, name: str = "") -> int:
    """A new mount of a file or folder, with all mounts below it. It is attached nowhere yet."""
    options = _COPY_THE_MOUNT | _RECURSIVELY | _THE_DESCRIPTOR_ITSELF | _DO_NOT_FOLLOW
    return kernel.call("syscall", seccomp.number_of("open_tree"), held, os.fsencode(name), options)


def _attach(copy: int, path: Path) -> None:
    try:
        move_mount = seccomp.number_of("move_mount")
        kernel.call("syscall", move_mount, copy, b"", _WORKING_FOLDER, bytes(path), _FROM_THE_DESCRIPTOR)
    finally:
        os.close(copy)


def _make_mount_point(path: Path, mode: int) -> None:
    if stat.S_ISDIR(mode):
        path.mkdir()
    else:
        os.mknod(path)


def _mount_empty_folder(path: Path, mode: str) -> None:
    kernel.call("mount", b"tmpfs", bytes(path), b"tmpfs", 0, f"mode={mode}".encode())


def _make_read_only(path: Path, recursively: bool = False) -> None:
    change = struct.pack("=QQQQ", _READ_ONLY, 0, 0, 0)
    options = _RECURSIVELY if recursively else 0
    kernel.call(
        "syscall", seccomp.number_of("mount_setattr"), _WORKING_FOLDER, bytes(path), options, change, len(change)
    )
