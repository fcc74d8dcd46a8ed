"""The user's files that a local run's submission has opened, such as a checkpoint outside its folder.

A run may resume only while all of them are as they were.

outside_files.jsonl    a path and its stamp on each line; absent where opening cannot be watched
"""

import hashlib
import json
import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path

OUTSIDE_FILES = "outside_files.jsonl"
_END_OF_SETUP = ("", "")
# No model is kept in these, and they change by themselves.
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/")
_COMPILED_MODULE = re.compile(r"__pycache__/([^/.]+)\.[^/]+\.pyc$")


def stamp(path: str | Path) -> str:
    """Changes whenever a file's contents do, or a folder's names. Empty if there is no such file or folder."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            names = sorted(set(os.listdir(path)) - {"__pycache__"})
            return hashlib.sha256(json.dumps(names).encode()).hexdigest()
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}" if stat.S_ISREG(status.st_mode) else ""


def first_changed(record: Path) -> str | None:
    return next((path for path, stamped in _read(record) if stamp(path) != stamped), None)


def note_end_of_setup(record: Path) -> None:
    if record.exists():
        with record.open("ab") as file:
            file.write(json.dumps(_END_OF_SETUP).encode() + b"\n")


def opened_files(record: Path) -> list[tuple[str, bool]]:
    """Each path, and whether it was setup that first opened it."""
    lines = _read(record)
    end = lines.index(_END_OF_SETUP) if _END_OF_SETUP in lines else len(lines)
    return [(path, number < end) for number, (path, _) in enumerate(lines) if path]


def _read(record: Path) -> list[tuple[str, str]]:
    lines = record.read_bytes().split(b"\n")[:-1] if record.exists() else []
    return [(path, stamped) for path, stamped in map(json.loads, lines)]


class Recorder:
    def __init__(self, record: Path, own_folders: Sequence[Path]) -> None:
        self._record = record
        self._own = tuple(f"{folder}/" for folder in own_folders)
        self._seen = {path for path, _ in _read(record)}

    def note(self, path: str) -> None:
        path = _COMPILED_MODULE.sub(r"\1.py", path)  # Python does not open a source that it has compiled before.
        if path in self._seen or (f"{path}/".startswith(_SYSTEM_FOLDERS) and not path.startswith("/dev/shm/")):
            return
        self._seen.add(path)
        target = os.path.realpath(path)
        if f"{target}/".startswith(self._own) or target in ("/", "/tmp", "/opt"):
            return
        if path.startswith(self._own):  # A link, which goes when the run's folders do.
            path = target
        if stamped := stamp(path):
            self._append(json.dumps([path, stamped]).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        try:
            with open(os.open(self._record, os.O_WRONLY | os.O_APPEND), "wb") as file:
                file.write(line)
        except OSError:  # A record with a gap must not pass for a whole one.
            self._record.unlink(missing_ok=True)
