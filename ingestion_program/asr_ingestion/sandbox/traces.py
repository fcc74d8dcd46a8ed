"""Evens out the marks that a process leaves just by looking at files, so that Pass 1 cannot read those of Pass 2.

Nothing that Pass 2 writes lasts: see snapshot.py. But with thousands of files to choose from, it could spell out
which utterances it heard through:
- access times, which are reset after it;
- the page cache, which is emptied of these files after it;
- the times of entries in /proc and /sys, which say when each was first looked at. All are looked at before it.

Every file is treated alike, whether or not it was touched. Anything else would leave a mark of its own.
"""

import errno
import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..failures import RunFailure
from ..machine import procfs
from .linux import kernel

_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
# Looking into one of these may mount something.
_MOUNTED_ON_DEMAND = ("autofs", "debugfs", "tracefs")


@dataclass(frozen=True)
class _Tree:
    root: str
    # Setting an access time would copy a file out of the image, and reading never changes it there.
    is_overlay: bool = False


class Traces:
    def __init__(self, own_folders: Iterable[Path], hidden: Collection[Path], in_container: bool) -> None:
        """Call it before setup. In a container, every writable mount is the submission's own."""
        self._started_ns = time.time_ns() - 10**9  # Files are stamped by a coarser clock.
        self._in_container = in_container
        mounts = procfs.mounts()
        self._kernel_skipped = {mount.path for mount in mounts if mount.kind in _MOUNTED_ON_DEMAND}
        self._skipped = {*map(str, hidden), *(mount.path for mount in mounts)}
        trees = {str(folder): _Tree(str(folder)) for folder in own_folders}
        if in_container:
            out_of_reach = (*hidden, *map(Path, _KERNEL_FOLDERS))
            for mount in mounts:
                if mount.writable and not any(map(Path(mount.path).is_relative_to, out_of_reach)):
                    trees[mount.path] = _Tree(mount.path, mount.kind == "overlay")
        self._trees = list(trees.values())
        self._skipped |= trees.keys()

    def look_at_kernel_files(self) -> None:
        if not kernel.IS_LINUX:
            return
        others = {f"/proc/{name}" for name in os.listdir("/proc") if re.fullmatch(r"\d+", name)}
        # A user's computer has too many processes to go through.
        skipped = self._kernel_skipped | (set() if self._in_container else others - {f"/proc/{os.getpid()}"})
        for root in "/proc", "/sys":
            for _ in walk(root, skipped, open_up=False):
                pass

    def erase(self, page_cache: bool) -> None:
        if not kernel.IS_LINUX:
            return
        for tree in self._trees:
            if page_cache:
                write_out(tree.root)
            # The walk itself reads each folder, so times are reset only after it.
            for path, status in list(walk(tree.root, self._skipped, open_up=True)):
                if page_cache and stat.S_ISREG(status.st_mode) and status.st_size:
                    _drop_from_cache(path)
                if not tree.is_overlay or status.st_ctime_ns >= self._started_ns:
                    with suppress(OSError):  # It is read-only, or belongs to another user.
                        os.utime(path, ns=(status.st_mtime_ns, status.st_mtime_ns), follow_symlinks=False)


def walk(root: str, skipped: Collection[str], open_up: bool) -> Iterator[tuple[str, os.stat_result]]:
    """Links are not followed. With `open_up`, nothing can hide by being closed to reading."""
    pending = [root]
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(path)
            yield path, status
            needed = stat.S_IRUSR | stat.S_IXUSR if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR
            if open_up and status.st_mode & needed != needed:
                os.chmod(path, stat.S_IMODE(status.st_mode) | needed)
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as entries:
                    pending += (entry.path for entry in entries if entry.path not in skipped)
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                message = "The submission made a path of over 4,096 bytes. Nest its folders less deeply."
                raise RunFailure("pass2", message, cause="too_large") from None


def write_out(root: str) -> None:
    """Pages that have yet to be written to the disk would stay in the cache."""
    with suppress(OSError), _opened(root) as descriptor:
        kernel.call("syncfs", descriptor)


def _drop_from_cache(path: str) -> None:
    with suppress(OSError), _opened(path) as descriptor:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def _opened(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
