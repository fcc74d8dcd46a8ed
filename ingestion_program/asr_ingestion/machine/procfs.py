"""Reads the files in which Linux describes itself. On other systems they all seem empty."""

import re
from pathlib import Path
from typing import NamedTuple

from ..failures import EXHAUSTED


def exists() -> bool:
    return Path("/proc/self/status").exists()


def field(path: str, name: str) -> int:
    found = re.search(rf"^{name}:?\s+(\d+)", read(path), re.MULTILINE)
    return int(found[1]) if found else 0


def read(path: str | Path) -> str:
    """Empty where this system has no such file, or the process has gone or is closed to us.

    A process chooses its own name, and Linux escapes only a line feed in it. So nothing else may end a line here.
    """
    try:
        with open(path, encoding="utf-8", errors="replace", newline="\n") as file:
            return file.read()
    except OSError as error:
        if error.errno in EXHAUSTED:
            raise
        return ""


class Mount(NamedTuple):
    path: str
    kind: str
    writable: bool


def mounts() -> list[Mount]:
    """Of several at one path, only the one on top."""
    found = {}
    for line in filter(None, read("/proc/self/mounts").split("\n")):
        _, escaped, kind, options, *_ = line.split(" ")
        path = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), escaped)
        found[path] = Mount(path, kind, options.startswith("rw"))
    return list(found.values())
