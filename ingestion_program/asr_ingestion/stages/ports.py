"""Linux remembers a TCP connection for a minute after its processes have gone. The next process must not meet it."""

import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ..failures import RunFailure
from ..machine import procfs, sockets, usage
from ..sandbox.process import Process
from .supervisor import Supervisor

_LONGEST_WAIT_S = 240


def of(model: Process) -> list[int]:
    """The ports on which it and its helpers listen."""
    return sorted(sockets.listeners(usage.descendants(model.pid), tables=("tcp", "tcp6")))


def wait_until_free(supervisor: Supervisor, ports: Collection[int]) -> None:
    """Otherwise a helper that does not set SO_REUSEADDR could not start again. Ports that the kernel picks need not."""
    picked = procfs.read("/proc/sys/net/ipv4/ip_local_port_range").split()
    fixed = [port for port in ports if not int(picked[0]) <= port <= int(picked[1])]
    if not supervisor.confinement.passes_have_own_network and not all(map(_is_free, fixed)):
        supervisor.progress.say("Waiting a minute for the model's port to be free again. SO_REUSEADDR avoids that.")
        supervisor.wait_for(lambda: all(map(_is_free, fixed)), _LONGEST_WAIT_S)


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


@contextmanager
def leaving_no_connections(supervisor: Supervisor) -> Iterator[None]:
    """With 65,000 ports to choose from, Pass 2 could spell out which utterances it heard.

    Only in a container are the connections known to be the submission's.
    """
    confinement = supervisor.confinement
    before = _connections() if confinement.in_container else set()
    yield
    if confinement.in_container and confinement.loopback_used.is_set():
        if left := _connections() - before:
            supervisor.progress.say("Waiting about a minute for Linux to forget the connections of Pass 2.")
        if not supervisor.wait_for(lambda: left.isdisjoint(_connections()), _LONGEST_WAIT_S):
            raise RunFailure(
                "pass2", "The connections that the model made in Pass 2 did not end before Pass 1.", cause="leftovers"
            )


def _connections() -> set[tuple[str, str]]:
    """Those that no process holds."""
    return {(each.local, each.remote) for each in sockets.tcp_sockets() if not each.inode}
