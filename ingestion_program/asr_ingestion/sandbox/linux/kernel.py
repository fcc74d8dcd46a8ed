"""Calls into Linux that Python does not offer, and the process settings that use them."""

import ctypes
import os
import signal
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

IS_LINUX = sys.platform == "linux"

# Options of prctl(2).
_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36
_SET_NO_NEW_PRIVILEGES = 38

_CAPABILITY_FORMAT_3 = 0x20080522

# System calls, which have these numbers on every processor. Some builds of Python lack their functions.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Calls a function of the C library, and raises OSError if it fails."""
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def adopt_orphans() -> None:
    """Descendants that call setsid or outlive their parent stay descendants."""
    if IS_LINUX:
        call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    if IS_LINUX:
        call("prctl", _SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def give_up_privileges() -> None:
    """Drops every capability. No program that this process starts can gain one, even as root."""
    call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    this_process = struct.pack("=Ii", _CAPABILITY_FORMAT_3, 0)
    no_capabilities = bytes(24)
    call("capset", this_process, no_capabilities)


@contextmanager
def held_process(pid: int) -> Iterator[Callable[[int], object]]:
    """Gives a function that signals this very process, even if its id passes to another meanwhile."""
    held = call("syscall", _PIDFD_OPEN, pid, 0)
    try:
        yield lambda number: call("syscall", _PIDFD_SEND_SIGNAL, held, number, None, 0)
    finally:
        os.close(held)


def succeeds_in_a_child(attempt: Callable[[], object]) -> bool:
    """Tries something that cannot be undone, in a process that is then thrown away."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        attempt()
        os._exit(0)
    finally:
        os._exit(1)
