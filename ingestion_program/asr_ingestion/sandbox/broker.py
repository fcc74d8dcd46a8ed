"""Answers the system calls that the seccomp filter hands over, on a user's own computer. It runs in the warden.

It has three jobs:
- It notes which of the user's files the submission opens, so that a run never resumes into a different model.
- Without a private view, it changes modes and times for the submission, and only on the submission's own files.
- Without a private view, it keeps the submission's shared memory in a folder of its own, since /dev/shm is closed.

A process can change a path in its memory after the broker has read it. So the broker never approves a call that needs
approval: it makes that call itself. A call that it lets go on is still judged by Landlock.
"""

import array  # noqa: F401  socket.send_fds imports it on first use, when the supervisor can import nothing.
import errno
import fcntl
import os
import re
import socket
import stat
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .linux import kernel, seccomp
from .outside_files import Recorder

# The listener's ioctl requests, their structures and their options: see seccomp_unotify(2).
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_REQUEST = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_NEW_DESCRIPTOR = struct.Struct("=QIIII")
_LET_IT_GO_ON = 1
_AND_RETURN_IT = 2

_WORKING_FOLDER = -100  # AT_FDCWD
_DO_NOT_FOLLOW = 0x100  # AT_SYMLINK_NOFOLLOW
_TWO_TIMES_BYTES = 32
_MAX_PATH_BYTES = 4096
_CALLS = "open openat link linkat unlink unlinkat chmod fchmod fchmodat fchmodat2 utimensat".split()


class Request(NamedTuple):
    id: int
    pid: int
    call: str
    arguments: Sequence[int]

    def memory(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def path(self, folder: int, address: int) -> str:
        """What the caller means by the text at `address`, as a path that works in the broker too."""
        name = os.fsdecode(self.memory(address, _MAX_PATH_BYTES).partition(b"\0")[0]) if address else ""
        if name.startswith("/"):
            return re.sub(r"^/proc/(thread-)?self/", f"/proc/{self.pid}/", name)
        (descriptor,) = struct.unpack("=i", struct.pack("=I", folder & 0xFFFFFFFF))
        start = f"/proc/{self.pid}/cwd" if descriptor == _WORKING_FOLDER else f"/proc/{self.pid}/fd/{descriptor}"
        return os.path.join(os.readlink(start), name) if name else start


@dataclass
class Broker:
    own_folders: Sequence[Path]  # Where modes and times may be changed.
    shared_memory: int | None  # The open folder that stands in for /dev/shm.
    recorder: Recorder | None

    def __post_init__(self) -> None:
        self._calls = {seccomp.number_of(call): call for call in _CALLS}

    def answer(self, listener: int) -> None:
        with suppress(OSError):  # The caller may be killed at any moment.
            received = bytearray(_REQUEST.size)
            fcntl.ioctl(listener, _RECEIVE, received)
            id_, pid, _, number, _, _, *arguments = _REQUEST.unpack(received)
            request = Request(id_, pid, self._calls[number], arguments)
            error, option = 0, 0
            try:
                if request.call in ("open", "openat"):
                    if self._open(request, listener):
                        return
                    option = _LET_IT_GO_ON
                elif "link" in request.call:
                    option = 0 if self._link_or_unlink(request) else _LET_IT_GO_ON
                else:
                    self._change_mode_or_times(request)
            except (OSError, OverflowError) as failure:
                error = getattr(failure, "errno", None) or errno.EFAULT
            fcntl.ioctl(listener, _SEND, _RESPONSE.pack(request.id, 0, -error, option))

    def _open(self, request: Request, listener: int) -> bool:
        """Whether the caller has been given its descriptor."""
        arguments = request.arguments if request.call == "openat" else (_WORKING_FOLDER, *request.arguments)
        folder, address, flags, mode = arguments[:4]
        path = _path_if_readable(request, folder, address)
        if not (name := self._shared_memory_name(path)):
            if self.recorder and path:
                self.recorder.note(path)
            return False
        wanted = flags & (os.O_ACCMODE | os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_APPEND)
        opened = os.open(name, wanted | os.O_NOFOLLOW | os.O_NONBLOCK, mode & 0o700, dir_fd=self.shared_memory)
        try:
            if not stat.S_ISREG(os.fstat(opened).st_mode):
                raise OSError(errno.EACCES, "not a plain file")
            handed = _NEW_DESCRIPTOR.pack(request.id, _AND_RETURN_IT, opened, 0, flags & os.O_CLOEXEC)
            fcntl.ioctl(listener, _ADD_DESCRIPTOR, handed)
        finally:
            os.close(opened)
        return True

    def _link_or_unlink(self, request: Request) -> bool:
        """Whether it was about shared memory, and so has been done."""
        first, second, third, fourth = request.arguments[:4]
        places = {
            "unlink": [(_WORKING_FOLDER, first)],
            "unlinkat": [(first, second)],
            "link": [(_WORKING_FOLDER, first), (_WORKING_FOLDER, second)],
            "linkat": [(first, second), (third, fourth)],
        }[request.call]
        names = [self._shared_memory_name(_path_if_readable(request, *place)) for place in places]
        if not all(names):
            return False
        folder = self.shared_memory
        if request.call.startswith("unlink"):
            os.unlink(names[0], dir_fd=folder)
        else:
            os.link(names[0], names[1], src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        return True

    def _shared_memory_name(self, path: str) -> str:
        folder, name = os.path.split(path)
        if self.shared_memory is None or folder != "/dev/shm" or os.path.isdir(path):
            return ""
        return name

    def _change_mode_or_times(self, request: Request) -> None:
        first, second, third, fourth = request.arguments[:4]
        folder, address, value, flags = {
            "chmod": (_WORKING_FOLDER, first, second, 0),
            "fchmod": (first, 0, second, 0),
            "fchmodat": (first, second, third, 0),
            "fchmodat2": (first, second, third, fourth),
            "utimensat": (first, second, third, fourth),
        }[request.call]
        with self._own_file(request.path(folder, address), follow=not flags & _DO_NOT_FOLLOW) as held:
            if request.call == "utimensat":
                times = request.memory(value, _TWO_TIMES_BYTES).ljust(_TWO_TIMES_BYTES, b"\0") if value else None
                kernel.call("utimensat", _WORKING_FOLDER, held.encode(), times, 0)
            else:
                os.chmod(held, value & 0o1777)  # Never set-user-id or set-group-id.

    @contextmanager
    def _own_file(self, path: str, follow: bool) -> Iterator[str]:
        """A path that leads to this very file, whatever the submission renames meanwhile."""
        opened = os.open(path, os.O_PATH if follow else os.O_PATH | os.O_NOFOLLOW)
        try:
            held = f"/proc/self/fd/{opened}"
            if not any(map(Path(os.readlink(held)).is_relative_to, self.own_folders)):
                raise OSError(errno.EACCES, "not the submission's own file")
            yield held
        finally:
            os.close(opened)


def _path_if_readable(request: Request, folder: int, address: int) -> str:
    """Empty for a bad address or descriptor, which the kernel will report in its own way."""
    try:
        return request.path(folder, address)
    except (OSError, OverflowError):
        return ""


def is_available() -> bool:
    """Some container engines hold the one listener that a process may have. Some systems forbid reading a child."""

    def listen_and_read_a_child() -> None:
        kernel.give_up_privileges()
        seccomp.install(seccomp.assemble({}), with_listener=True)
        ours, theirs = socket.socketpair()
        if not (child := os.fork()):
            ours.close()
            theirs.recv(1)
            os._exit(0)
        try:
            os.close(os.open(f"/proc/{child}/mem", os.O_RDONLY))
        finally:
            ours.close()
            os.waitpid(child, 0)

    return kernel.succeeds_in_a_child(listen_and_read_a_child)
