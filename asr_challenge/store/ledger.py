"""A folder's ledger: which of its files we wrote, and whether anyone has changed them since.

.asr-challenge-files.json    in a folder of results
written-by-asr-challenge     in the workers' data. This name is not hidden, so that `cp *` takes it too
"""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from asr_scoring.interface.reading import label_key

LEDGER = ".asr-challenge-files.json"
WORKER_DATA_LEDGER = "written-by-asr-challenge"
_FILE_MANAGERS_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")

# Each file's mark, by its name within the folder. While files are being moved, a name has its old mark and its new one.
Ledger = dict[str, list[str]]


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: str | Path) -> str:
    """Quicker than a digest. It changes whenever a file is written, and is empty for what is not a file."""
    if not os.path.isfile(path):
        return ""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def is_clutter(path: Path | os.DirEntry[str]) -> bool:
    """Whether macOS or Windows put this file in its folder unasked."""
    return path.name in _FILE_MANAGERS_FILES or path.name.startswith("._")


def marks_in(folder: Path) -> dict[str, str]:
    """Each file's digest. For audio, of which there may be many gigabytes, its size."""
    files = (path for path in folder.rglob("*") if path.is_file() and not is_clutter(path))
    return {
        path.relative_to(folder).as_posix(): f"{path.stat().st_size} bytes" if path.suffix == ".wav" else digest(path)
        for path in sorted(files, key=lambda path: path.parts)  # Windows would sort paths without regard to case.
        if path.name not in (LEDGER, WORKER_DATA_LEDGER)
    }


def read_ledger(folder: Path, name: str = LEDGER) -> Ledger:
    """Empty if there is none, or it is damaged. Then nothing counts as ours."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        files = json.loads((folder / name).read_bytes())["files"]
        inside = (each for each in files if ".." not in Path(each).parts and not Path(each).anchor)
        return {each: [files[each]] if isinstance(files[each], str) else list(files[each]) for each in inside}
    return {}


def write_ledger(path: Path, marks: Mapping[str, str | list[str]]) -> None:
    path.write_bytes(json.dumps({"format": 2, "files": marks}, indent=1).encode())


def recorded_marks(path: Path, ledger: Ledger) -> list[str]:
    """On Windows and macOS, a file that was written as Test1.csv is also found as test1.csv."""
    if path.name in ledger:
        return ledger[path.name]
    for name, marks in ledger.items():
        with suppress(OSError):
            if label_key(name) == label_key(path.name) and path.samefile(path.with_name(name)):
                return marks
    return []


def is_ours(path: Path, ledger: Ledger) -> bool:
    """For a file at the top of the ledger's folder."""
    marks = recorded_marks(path, ledger)
    return bool(marks) and path.is_file() and not path.is_symlink() and digest(path) in marks


def holds_only_ours(folder: Path, name: str) -> bool:
    ledger = read_ledger(folder, name)
    return all(mark in ledger.get(file, ()) for file, mark in marks_in(folder).items())


def is_complete(folder: Path) -> bool:
    """Whether every file that we wrote there is still there, and none was being moved into place when we stopped."""
    ledger = read_ledger(folder)
    return bool(ledger) and all(len(marks) == 1 and (folder / name).is_file() for name, marks in ledger.items())
