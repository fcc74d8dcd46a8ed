"""The other end of seccomp's ASK_BROKER: a call waits until a process outside the filter has answered it.

See seccomp_unotify(2).
"""

import array  # noqa: F401  socket.send_fds imports it on first use, when the supervisor can import nothing.
import fcntl
import os
import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from . import seccomp

WORKING_FOLDER = -100  # AT_FDCWD

# The listener's ioctl requests, their structures and their options.
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_REQUEST = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")
_NEW_DESCRIPTOR = struct.Struct("=QIIII")
_LET_IT_GO_ON = 1
_AND_RETURN_IT = 2

_MAX_PATH_BYTES = 4096


def signed(argument: int) -> int:
    """An argument that is a C int, as the kernel reads it."""
    number: int = struct.unpack("=i", struct.pack("=I", argument & 0xFFFFFFFF))[0]
    return number


class Request(NamedTuple):
    """One waiting call. It ends with `go_on`, `succeed`, `fail` or `return_descriptor`."""

    listener: int
    id: int
    thread: int
    call: str
    arguments: Sequence[int]

    def memory(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def path(self, folder: int, address: int) -> str:
        """What the caller means by the text at `address`, as a path that works in this process too."""
        name = self.memory(address, _MAX_PATH_BYTES).partition(b"\0")[0] if address else b""
        return self.resolve(folder, os.fsdecode(name))

    def resolve(self, folder: int, name: str) -> str:
        if name.startswith("/"):
            return re.sub(r"^/proc/(thread-)?self/|^/dev/(?=fd/)", f"/proc/{self.thread}/", name)
        start = "cwd" if signed(folder) == WORKING_FOLDER else f"fd/{signed(folder)}"
        link = f"/proc/{self.thread}/{start}"
        return os.path.join(os.readlink(link), name) if name else link

    def go_on(self) -> None:
        """The kernel makes the call after all. It reads the caller's memory again, which may have changed."""
        self._respond(error=0, option=_LET_IT_GO_ON)

    def succeed(self) -> None:
        self._respond(error=0)

    def fail(self, error: int) -> None:
        self._respond(error)

    def return_descriptor(self, descriptor: int, close_on_exec: bool) -> None:
        """The caller gets a copy of it."""
        flags = os.O_CLOEXEC if close_on_exec else 0
        fcntl.ioctl(self.listener, _ADD_DESCRIPTOR, _NEW_DESCRIPTOR.pack(self.id, _AND_RETURN_IT, descriptor, 0, flags))

    def _respond(self, error: int, option: int = 0) -> None:
        fcntl.ioctl(self.listener, _SEND, _RESPONSE.pack(self.id, 0, -error, option))


def receive(listener: int) -> Request:
    received = bytearray(_REQUEST.size)
    fcntl.ioctl(listener, _RECEIVE, received)
    id_, thread, _, number, _, _, *arguments = _REQUEST.unpack(received)
    return Request(listener, id_, thread, seccomp.name_of(number), arguments)
