"""A fork of the supervisor that starts one confined process and outlives all that it spawns.

Away from the supervisor's clock, it watches the tree's memory and the machine's load, and runs the broker. When the
process ends, or the supervisor says so or dies, it kills the tree, removes its TMPDIR and reports on the lifeline.
Its exit status is 0 only if nothing of the process is left.
"""

import os
import random
import select
import signal
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..machine import usage
from ..machine.disturbance import CpuShare, LoadWatch
from ..removal import remove
from . import cleanup
from .broker import Broker
from .linux import kernel

# From the supervisor.
STOP, ASK_ABOUT_LOAD = b"s", b"?"
# To it, a line each: LOAD and what disturbed the model, or at the end OUT_OF_MEMORY or the process's exit code.
LOAD, OUT_OF_MEMORY = "load:", "memory"
_POLL_S = 0.1


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path
    scratch: Path
    confine: Callable[[], int | None]  # Returns the listener for the broker, if there is one.
    make_broker: Callable[[], Broker]
    memory_mb: float
    share: CpuShare


def start(launch: Launch, log: int, inherited: Sequence[int]) -> tuple[int, socket.socket]:
    """The warden's id, and its lifeline."""
    ours, theirs = socket.socketpair()
    if pid := os.fork():
        theirs.close()
        return pid, ours
    is_clean = False
    try:
        os.setsid()
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, signal.SIG_IGN)
        kernel.adopt_orphans()
        broker = launch.make_broker()
        from_child, to_warden = socket.socketpair()
        child = os.fork() or _become(launch, log, inherited, to_warden)
        to_warden.close()
        _, listeners, _, _ = socket.recv_fds(from_child, 1, 1)
        _close_all_but([theirs.fileno(), *listeners, *broker.descriptors])
        outcome = _watch(launch, child, theirs, dict.fromkeys(listeners, broker))
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)  # All that can be done where there is no /proc.
        is_clean = cleanup.end_descendants() and remove(launch.scratch)
        theirs.sendall(f"{outcome}\n".encode())
    finally:
        os._exit(0 if is_clean else 1)


def _become(launch: Launch, log: int, inherited: Sequence[int], to_warden: socket.socket) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.setpgid(0, 0)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        with suppress(OSError):  # When memory runs out, the kernel is to pick this process and not the supervisor.
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        listener = launch.confine()
        kernel.die_with_parent()
        socket.send_fds(to_warden, [b"."], [] if listener is None else [listener])
        _close_all_but([0, 1, 2, *inherited])
        for descriptor in inherited:
            os.set_inheritable(descriptor, True)
        os.chdir(launch.folder)
        os.execve(launch.command[0], list(launch.command), launch.environment)
    except Exception as error:
        os.write(2, f"{launch.command[0]} could not be started: {error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _close_all_but(kept: Sequence[int]) -> None:
    for descriptor in set(map(int, os.listdir("/dev/fd"))).difference(kept):
        with suppress(OSError):
            os.close(descriptor)


def _watch(launch: Launch, child: int, lifeline: socket.socket, brokers: Mapping[int, Broker]) -> str:
    """Returns how the process ended."""
    poll, load, jitter = select.poll(), LoadWatch(launch.share), random.SystemRandom()
    for descriptor in (lifeline.fileno(), *brokers):
        poll.register(descriptor, select.POLLIN)
    next_look = time.monotonic() + _POLL_S
    while True:
        for descriptor, events in poll.poll(1000 * max(0, next_look - time.monotonic())):
            if descriptor not in brokers:
                if _request(lifeline) != ASK_ABOUT_LOAD:  # The supervisor says stop, or has died.
                    return "0"
                with suppress(OSError):
                    lifeline.sendall(f"{LOAD}{load.report(usage.descendants(os.getpid()))}\n".encode())
            elif events & select.POLLIN:
                brokers[descriptor].answer(descriptor)
            else:  # The last process that could ask has gone.
                poll.unregister(descriptor)
        if time.monotonic() < next_look:
            continue
        # At uneven times, so that no process can arrange to be absent whenever the warden looks.
        next_look = time.monotonic() + _POLL_S * jitter.uniform(0.5, 1.5)
        if child in (ended := cleanup.reap()):
            return str(os.waitstatus_to_exitcode(ended[child]))
        tree = usage.descendants(os.getpid())
        load.sample(tree)
        if usage.memory_mb(tree) > launch.memory_mb and usage.exact_memory_mb(tree) > launch.memory_mb:
            return OUT_OF_MEMORY


def _request(lifeline: socket.socket) -> bytes:
    try:
        return lifeline.recv(1)
    except ConnectionError:
        return STOP
