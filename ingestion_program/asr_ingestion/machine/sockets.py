"""The sockets of this machine or container, and the processes that hold them."""

import os
import socket
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from . import procfs

_LISTENING = "0A"


class TcpSocket(NamedTuple):
    local: str  # Address and port, in hexadecimal.
    remote: str
    listens: bool
    inode: int  # 0 once no process holds it.

    @property
    def port(self) -> int:
        return int(self.local.partition(":")[2], 16)


class Holder(NamedTuple):
    link: str  # A descriptor's, in /proc.
    target: str

    def still_holds(self) -> bool:
        try:
            return os.readlink(self.link) == self.target
        except OSError:
            return False


def tcp_sockets(tables: Iterable[str] = ("tcp",), seen_by: int | str = "self") -> list[TcpSocket]:
    """The table `tcp` is IPv4's, and `tcp6` is IPv6's. A process with a network namespace has tables of its own."""
    rows = [line.split() for table in tables for line in procfs.read(f"/proc/{seen_by}/net/{table}").splitlines()[1:]]
    return [TcpSocket(row[1], row[2], row[3] == _LISTENING, int(row[9])) for row in rows]


def network_is_ours_alone() -> bool:
    """As a container's is: no program has a socket in it, and each device but loopback is one end of a virtual cable.

    Docker's DNS server, which some containers have on 127.0.0.11, counts as a program.
    """
    for index, name in socket.if_nameindex():
        if name != "lo" and procfs.read(f"/sys/class/net/{name}/iflink").strip() in ("", str(index)):
            return False
    return not any(each.inode for each in tcp_sockets(("tcp", "tcp6"))) and " @" not in procfs.read("/proc/net/unix")


def abstract_sockets(name: bytes) -> list[int]:
    """The inodes of the Unix sockets with this name, which starts with a zero byte."""
    rows = [line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().split(b"\n")]
    return [int(row[6]) for row in rows if row[7:] == [name.replace(b"\0", b"@")]]


def listeners(pids: Sequence[int], tables: Iterable[str] = ("tcp",)) -> dict[int, Holder]:
    """The TCP ports on which these processes listen."""
    ports = {each.inode: each.port for each in tcp_sockets(tables, pids[0]) if each.listens} if pids else {}
    return {ports[inode]: holder for inode, holder in holders(ports, pids).items()}


def holders(inodes: Collection[int], pids: Iterable[int]) -> dict[int, Holder]:
    """Those of the sockets that one of these processes holds."""
    targets, found = {f"socket:[{inode}]": inode for inode in inodes}, {}
    for pid in pids if inodes else ():
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if (target := os.readlink(f"/proc/{pid}/fd/{name}")) in targets:
                        found[targets[target]] = Holder(f"/proc/{pid}/fd/{name}", target)
    return found
