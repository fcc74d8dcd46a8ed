"""Removes what a submission leaves behind: processes, files and shared memory."""

import os
import re
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from .machine import descendants

SHARED_MEMORY = Path("/dev/shm")


def end_descendants() -> None:
    """Returns once this process has no children left, alive or dead."""
    while True:
        for pid in descendants(os.getpid()):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.001)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return


def remove(path: Path) -> bool:
    """Whether it is gone. Links are not followed, and folders that were made unreadable are opened up."""
    with suppress(OSError, RecursionError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            path.chmod(0o700)
            for parent, folders, _ in os.walk(path):
                for folder in (os.path.join(parent, name) for name in folders):
                    if not os.path.islink(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                        os.chmod(folder, 0o700)
            shutil.rmtree(path)
    return not os.path.lexists(path)


def shared_memory() -> set[Path]:
    return set(SHARED_MEMORY.iterdir()) if SHARED_MEMORY.is_dir() else set()


def clear_shared_memory(before: set[Path]) -> bool:
    """Whether all that is new is gone. What another user owns, or a live program has open, is not the submission's."""
    new = shared_memory() - before
    in_use = _in_use() if new else set()
    cleared = True
    for path in new:
        with suppress(FileNotFoundError):
            status = path.lstat()
            if status.st_uid == os.getuid() and in_use.isdisjoint((status.st_ino, path.name)):
                cleared &= remove(path)
    return cleared


def _in_use() -> set[int | str]:
    """Names, and also inodes, since a semaphore is mapped under a name that it then gives up."""
    found: set[int | str] = set()
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            maps = Path("/proc", process, "maps").read_text(errors="replace")
            for inode, name in re.findall(rf"(\d+) +{SHARED_MEMORY}/([^/\n]+)", maps):
                found |= {int(inode), name}
            for link in Path("/proc", process, "fd").iterdir():
                with suppress(OSError):
                    found.update(re.findall(rf"^{SHARED_MEMORY}/([^/]+)", os.readlink(link)))
    return found
