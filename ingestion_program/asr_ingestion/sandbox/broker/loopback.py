"""TCP between a submission's own processes, where it cannot have a network namespace of its own.

The broker makes each socket, and binds it to the loopback device, so that no packet leaves the machine. Unbinding takes
a capability. That is enough in a container in which no other program can be reached on 127.0.0.1.

Where 127.0.0.1 is shared, each socket also sends packets with the highest time to live (TTL), and drops all that come
with a lower one, as in RFC 5082. Other programs send a lower one, so no handshake with them ever completes.
call_rules.py refuses to change the least TTL. The kernel's own "connection refused" is dropped too, so there the broker
looks at each `connect`, and gives that error itself.
"""

import errno
import mmap
import os
import socket
import struct
from dataclasses import dataclass, field
from ipaddress import IPv4Address

from ...machine import procfs, sockets, usage
from ..linux.notifications import WORKING_FOLDER, Request
from .files import OwnFiles

LEAST_TTL_OPTION = 21  # IP_MINTTL
_HIGHEST_TTL = 255
# How long a closed socket stays in FIN_WAIT2. At 60 or less, the kernel at once replaces it with a TIME_WAIT entry,
# whose packets have the usual TTL, and so would never reach the peer.
_WAIT_FOR_PEER_S = 120
_MAX_ADDRESS_BYTES = 128


def tells_own_packets_apart() -> bool:
    return procfs.read("/proc/sys/net/ipv4/ip_default_ttl").strip() not in ("", str(_HIGHEST_TTL))


class UseFlag:
    """Set in a warden, and read in the supervisor."""

    def __init__(self) -> None:
        self._shared = mmap.mmap(-1, 1)

    def set(self) -> None:
        self._shared[0] = 1

    def is_set(self) -> bool:
        return bool(self._shared[0])


@dataclass
class Loopback:
    own_files: OwnFiles
    used: UseFlag
    is_shared: bool
    # For a port, where a listener on it was last seen. The kernel takes milliseconds to list them all.
    _seen: dict[int, sockets.Holder] = field(default_factory=dict)

    def make_socket(self, request: Request) -> None:
        options = request.arguments[1]
        with socket.socket(socket.AF_INET, socket.SOCK_STREAM) as made:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            if self.is_shared:
                made.setsockopt(socket.IPPROTO_IP, socket.IP_TTL, _HIGHEST_TTL)
                made.setsockopt(socket.IPPROTO_IP, LEAST_TTL_OPTION, _HIGHEST_TTL)
                made.setsockopt(socket.IPPROTO_TCP, socket.TCP_LINGER2, _WAIT_FOR_PEER_S)
            made.setblocking(not options & socket.SOCK_NONBLOCK)
            self.used.set()
            request.return_descriptor(made.fileno(), close_on_exec=bool(options & socket.SOCK_CLOEXEC))

    def connect(self, request: Request) -> None:
        _, pointer, size = request.arguments[:3]
        address = request.memory(pointer, min(size & 0xFFFFFFFF, _MAX_ADDRESS_BYTES))
        (family,), rest = struct.unpack("=H", address[:2].ljust(2, b"\0")), address[2:]
        if family == socket.AF_INET:
            port, host = int.from_bytes(rest[:2], "big"), IPv4Address(rest[2:6])
            if not self._listens_on(port):
                raise OSError(errno.ECONNREFUSED if host.is_loopback or host.is_unspecified else errno.ENETDOWN, "")
        elif family == socket.AF_UNIX and rest.startswith(b"\0"):
            if not sockets.holders(sockets.abstract_sockets(rest), usage.descendants(os.getpid())):
                raise OSError(errno.ECONNREFUSED, "")
        elif family == socket.AF_UNIX:
            path = request.resolve(WORKING_FOLDER, os.fsdecode(rest.partition(b"\0")[0]))
            if not self.own_files.include(os.path.realpath(path, strict=True)):
                raise OSError(errno.EACCES, "")
        request.go_on()

    def _listens_on(self, port: int) -> bool:
        if port not in self._seen or not self._seen[port].still_holds():
            self._seen = sockets.listeners(usage.descendants(os.getpid()))
        return port in self._seen
