"""Where this user keeps references, so that a local submission can be kept from reading any of them.

Results quote their references, so they count too. Each command notes what it read and wrote, in
<state folder>/asr-challenge/references/, one small file for each path.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from asr_ingestion.interface import OUTSIDE_FILES

from .output_folder import LEDGER
from .run_folder import FAILED, FETCHED_FILES, RAW_FILES, RESULT_FILES, WORK

# Results that were moved, or written by another computer, are found if they are this near the working folder.
_NEARBY = ("", "*/", "*/*/")


def state_folder() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".local/state")
    return state.resolve() / "asr-challenge"


def _notes() -> Path:
    return state_folder() / "references"


def note_references(path: Path) -> None:
    """A manifest, or a folder that holds nothing a model needs."""
    _note("references", path)


def note_results(folder: Path) -> None:
    _note("results", folder)


def note_results_within(folder: Path) -> None:
    """A folder of run folders."""
    _note("runs", folder)


def _note(kind: str, path: Path) -> None:
    target = bytes(path.resolve())
    with suppress(OSError, RuntimeError):  # Scoring must work with a read-only home folder too, or with none.
        _notes().mkdir(parents=True, exist_ok=True)
        (_notes() / f"{hashlib.sha256(target).hexdigest()[:16]}.{kind}").write_bytes(target)


def find() -> set[Path]:
    references = {*_noted("references"), *Path().glob("dist/worker_data"), *_notes().parent.glob("references")}
    marks = ("detailed_results.html", "*.utterances.csv", WORK)
    nearby = {path.parent for depth in _NEARBY for mark in marks for path in Path().glob(depth + mark)}
    nearby |= {path.parent for folder in _noted("runs") for path in folder.glob("*/metrics.json")}
    for folder in {*_noted("results"), *nearby}:
        with suppress(OSError):
            references.update(_results_in(folder))
    return {path.resolve() for path in references}


def _noted(kind: str) -> Iterator[Path]:
    for note in _notes().glob(f"*.{kind}"):
        with suppress(OSError):
            path = Path(os.fsdecode(note.read_bytes()))
            if path.is_absolute() and (path.is_file() or path.is_dir()):
                yield path
            elif path.parent.exists():  # Otherwise it may be on a disk that is unplugged.
                note.unlink()


def _results_in(folder: Path) -> list[Path]:
    """The whole folder, unless it also holds files of the user's, which a model may need."""
    ours = {
        path
        for pattern in (*RESULT_FILES, *RAW_FILES, WORK, FAILED, LEDGER, OUTSIDE_FILES, *FETCHED_FILES)
        for path in folder.glob(pattern)
    }
    return [folder] if ours and ours == set(folder.iterdir()) else list(ours)
