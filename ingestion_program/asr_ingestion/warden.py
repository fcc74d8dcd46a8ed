"""A fork of the supervisor that starts one confined process and outlives all that it spawns.

It watches the tree's memory, away from the supervisor's clock. When the process ends, or the supervisor says so or
dies, it kills the tree, removes its TMPDIR and reports on the lifeline.
"""

import os
import select
import signal
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from . import kernel, leftovers, machine

STOP = b"s"
OUT_OF_MEMORY = "memory"
_POLL_S = 0.1


@dataclass(frozen=True)
class Order:
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path
    scratch: Path
    confine: Callable[[], None]
    memory_mb: float
    shared_memory_before: set[Path]


def start(order: Order, log: int, inherited: Sequence[int]) -> tuple[int, socket.socket]:
    """The warden's id, and its lifeline, on which it sends OUT_OF_MEMORY or the process's exit code."""
    ours, theirs = socket.socketpair()
    if pid := os.fork():
        theirs.close()
        return pid, ours
    try:
        os.setsid()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)
        kernel.adopt_orphans()
        child = os.fork() or _become(order, log, inherited)
        _close_all_but([theirs.fileno()])
        _guard(order, child, theirs)
    finally:
        os._exit(0)


def _become(order: Order, log: int, inherited: Sequence[int]) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.setpgid(0, 0)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        kernel.die_with_parent()
        with suppress(OSError):  # When memory runs out, the kernel is to pick this process and not the supervisor.
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        order.confine()
        _close_all_but([0, 1, 2, *inherited])
        for descriptor in inherited:
            os.set_inheritable(descriptor, True)
        os.chdir(order.folder)
        os.execve(order.command[0], list(order.command), order.environment)
    except Exception as error:
        os.write(2, f"{order.command[0]} could not be started: {error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _close_all_but(kept: Sequence[int]) -> None:
    for descriptor in set(map(int, os.listdir("/dev/fd"))).difference(kept):
        with suppress(OSError):
            os.close(descriptor)


def _guard(order: Order, child: int, lifeline: socket.socket) -> None:
    outcome = _watch(order, child, lifeline)
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)  # All that can be done where there is no /proc.
    leftovers.end_descendants()
    leftovers.remove(order.scratch)
    if outcome is None:
        leftovers.clear_shared_memory(order.shared_memory_before)
    else:
        lifeline.sendall(outcome.encode())


def _watch(order: Order, child: int, lifeline: socket.socket) -> str | None:
    """None if the supervisor has died."""
    poll = select.poll()
    poll.register(lifeline, select.POLLIN)
    while True:
        if poll.poll(1000 * _POLL_S):
            return "0" if lifeline.recv(1) == STOP else None
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return str(os.waitstatus_to_exitcode(ended[1]))
        tree = machine.descendants(os.getpid())
        if machine.memory_mb(tree) > order.memory_mb and machine.memory_mb(tree, "Pss") > order.memory_mb:
            return OUT_OF_MEMORY
