"""python fill_tmpdir.py SOURCE COMMAND…: copies what setup and the trial left in $TMPDIR, and becomes COMMAND.

The submission decides what SOURCE holds, and where it leads. So this is a program of its own, which has none of the
supervisor's memory or descriptors.
"""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

WRITABLE = 0o222
_LARGE_BYTES = 10 * 2**20


def is_large(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_size > _LARGE_BYTES


def copy_folder(source: Path, target: Path, may_link: Callable[[os.stat_result], bool]) -> None:
    """Only large files are linked."""
    target.mkdir(exist_ok=True)
    for parent, folders, names in os.walk(source):
        for path in (Path(parent, name) for name in folders + names):
            copy = target / path.relative_to(source)
            with suppress(PermissionError, FileNotFoundError):
                if path.is_symlink() or (is_large(path.stat()) and may_link(path.stat())):
                    copy.symlink_to(path)
                elif path.is_dir():
                    copy.mkdir()
                elif path.is_file():
                    made = os.open(copy, os.O_WRONLY | os.O_CREAT, path.stat().st_mode & 0o777)
                    with open(made, "wb") as file, path.open("rb") as original:
                        shutil.copyfileobj(original, file)


if __name__ == "__main__":
    copy_folder(Path(sys.argv[1]), Path(os.environ["TMPDIR"]), may_link=lambda status: not status.st_mode & WRITABLE)
    os.execv(sys.argv[2], sys.argv[2:])
