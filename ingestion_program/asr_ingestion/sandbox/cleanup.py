"""Removes what a submission leaves behind: processes and shared memory."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from ..machine.usage import descendants
from ..removal import remove

SHARED_MEMORY = Path("/dev/shm")
LONGEST_KILLING_S = 60  # A process that holds a GPU or much memory takes seconds to end.
_MAX_REAPED = 1000


def end_descendants() -> bool:
    """Whether this process has no children left, alive or dead."""
    give_up = time.monotonic() + LONGEST_KILLING_S
    while time.monotonic() < give_up:
        for pid in descendants(os.getpid()):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        try:
            if not reap():
                time.sleep(0.001)
        except ChildProcessError:
            return True
    return False


def reap() -> dict[int, int]:
    """The wait status of children that have ended. Raises ChildProcessError if there is no child at all.

    It takes only so many, since a submission can end processes as fast as they are taken.
    """
    ended: dict[int, int] = {}
    try:
        while len(ended) < _MAX_REAPED and (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = child[1]
    except ChildProcessError:
        if not ended:
            raise
    return ended


def shared_memory_entries() -> set[Path]:
    return set(SHARED_MEMORY.iterdir()) if SHARED_MEMORY.is_dir() else set()


def clear_shared_memory(before: set[Path]) -> bool:
    """Whether all that is new is gone. Only for a container, where /dev/shm is nobody else's."""
    removed = [remove(path) for path in shared_memory_entries() - before]
    with suppress(OSError):
        os.utime(SHARED_MEMORY)  # Its own times would say when it was last used.
        SHARED_MEMORY.chmod(0o1777)
    return all(removed)
