"""The --out folder: a run's work in progress, and the results that `compare` and `rank` read back."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from asr_ingestion import journal
from asr_ingestion.leftovers import remove
from asr_ingestion.logs import LOG
from asr_ingestion.supervisor import RECORD
from asr_scoring import outputs
from asr_scoring.errors import InputError
from asr_scoring.metrics import FORMAT, Json
from asr_scoring.tables import parse_json, read_text

from . import output_folder

WORK = ".asr-challenge-work"
FAILED = "failed-run"  # Where a failure goes when the folder holds a scored result.
# A * stands for a split's name.
RESULT_FILES = (*outputs.FILES, *outputs.SPLIT_FILES)
RAW_FILES = (LOG, "*.predict.csv", "*.partial_results.json")


@dataclass(frozen=True)
class Work:
    """Laid out like a worker's /app."""

    out: Path
    lock: int

    @property
    def folder(self) -> Path:
        return self.out / WORK

    @property
    def input_data(self) -> Path:
        return self.folder / "input_data"

    @property
    def ref(self) -> Path:
        return self.folder / "input/ref"

    @property
    def res(self) -> Path:
        return self.folder / "input/res"

    @property
    def fingerprint(self) -> Path:
        return self.folder / "fingerprint"

    @property
    def origin(self) -> Path:
        return self.folder / "origin"

    @property
    def has_progress(self) -> bool:
        return any(path.stat().st_size for path in (self.res / journal.NAME, self.res / RECORD) if path.exists())


@contextmanager
def working_in(out: Path, origin: str) -> Iterator[Work]:
    """The work folder is kept only for a run that was interrupted."""
    out = out.resolve()
    with output_folder.locked(out) as lock:
        work = Work(out, lock)
        work.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            if not work.origin.is_file() or work.origin.read_text() != origin:
                work.origin.write_text(origin)
            yield work
        except BaseException:
            if not work.has_progress:
                remove(work.folder)
            raise
        remove(work.folder)


@contextmanager
def default_folder(base: Path, origin: str) -> Iterator[Path]:
    """That of an interrupted run of the same origin, or else a new one. A finished run is never replaced."""
    for folder in sorted(base.parent.glob("*")):
        if re.fullmatch(rf"{re.escape(base.name)}(-\d+)?", folder.name) and _can_resume(folder, origin):
            yield folder
            return
    folder = next(filter(output_folder.claim, output_folder.numbered(base)))
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()  # Only if the run wrote nothing.


def _can_resume(folder: Path, origin: str) -> bool:
    work = Work(folder, lock=-1)
    with suppress(OSError, output_folder.InUse):
        if work.origin.read_text() == origin and not (folder / "metrics.json").exists():
            with output_folder.locked(folder):
                return True
    return False


def publish_run(staged: Path, out: Path) -> Path:
    """Returns where the files went. A failure does not replace a scored result."""
    failed_beside_a_result = not (staged / "scores.json").exists() and (out / "scores.json").exists()
    folder = out / FAILED if failed_beside_a_result else out
    output_folder.publish(staged, folder, outdated=RESULT_FILES + RAW_FILES)
    if not failed_beside_a_result:
        output_folder.withdraw(out / FAILED)
    return folder


def names_for(patterns: Iterable[str], splits: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(pattern.replace("*", split) for split in splits for pattern in patterns))


def read_metrics(folder: Path) -> Json:
    path = folder / "metrics.json"
    if not path.is_file():
        raise InputError(f"{folder} is not a finished run's folder: it has no metrics.json.")
    document: Json = parse_json(path, read_text(path))
    expected = {"format", "verdict", "reasons", "settings", "signature", "splits", "run"}
    if not isinstance(document, dict) or not expected <= document.keys():
        raise InputError(f"{path} was not written by asr-challenge.")
    if document["format"] not in range(1, FORMAT + 1):
        raise InputError(f"{path} was written by a later version of asr-challenge. Upgrade to read it.")
    return document


def require_same_rates(a: Path, first: Json, b: Path, second: Json) -> None:
    """Tracks and rules may differ, since they change no rate."""
    for key in "normalizer", "averaging":
        if first["settings"][key] != second["settings"][key]:
            raise InputError(
                f"{a} and {b} were scored with different settings: {key} is {first['settings'][key]} in one and "
                f"{second['settings'][key]} in the other. Score both with the same --competition."
            )
