"""The --out folder: a run's work in progress, and the results that `compare` and `rank` read back."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from asr_ingestion.leftovers import remove
from asr_ingestion.logs import LOG
from asr_scoring import outputs
from asr_scoring.errors import InputError
from asr_scoring.metrics import FORMAT, Json
from asr_scoring.tables import parse_json, read_text

WORK = ".asr-challenge-work"
RAW_FILES = ("{}.predict.csv", "{}.partial_results.json")
_LOCK_PATIENCE_S = 3  # A killed run's supervisor lets go a moment after it.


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
    def has_progress(self) -> bool:
        return any(path.stat().st_size for path in self.res.glob("*.json*"))


@contextmanager
def working_in(out: Path) -> Iterator[Work]:
    """The work folder is kept only for a run that was interrupted."""
    out = out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    (out / WORK).mkdir(mode=0o700, exist_ok=True)
    work = Work(out, os.open(out / WORK, os.O_RDONLY))
    try:
        _lock(work)
        try:
            yield work
        except BaseException:
            if not work.has_progress:
                remove(work.folder)
            raise
        remove(work.folder)
    finally:
        os.close(work.lock)


def _lock(work: Work) -> None:
    until = time.monotonic() + _LOCK_PATIENCE_S
    while time.monotonic() < until:
        with suppress(BlockingIOError):
            fcntl.flock(work.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.05)
    raise InputError(f"Another run is writing to {work.out}. Wait for it, or choose another --out.")


def require_ours(out: Path, also: Iterable[str] = ()) -> None:
    """Refuses a folder in which results would replace someone else's files of the same names."""
    if taken := [name for name in (*outputs.FILES, *also) if (out / name).exists()]:
        with suppress(InputError):
            if (out / WORK).exists() or read_metrics(out):
                return
        raise InputError(f"{out / taken[0]} was not written by asr-challenge. Move it, or choose another --out.")


def earlier_results() -> list[Path]:
    """Copies of references in the default output folders."""
    runs = [path.parent for name in ("detailed_results.html", WORK) for path in Path().glob(f"runs/*/{name}")]
    return [path.resolve() for path in (*runs, *Path().glob("dist/worker_data"))]


def clear_results(out: Path, raw: bool) -> None:
    """Removes what the folder's metrics.json shows that we wrote, and with `raw` the model's output too."""
    with suppress(InputError):
        document = read_metrics(out)
        ran = raw and bool(document["run"])
        patterns = outputs.SPLIT_FILES + RAW_FILES * ran
        for name in (*outputs.FILES, *[LOG] * ran, *split_files(patterns, document["splits"])):
            (out / Path(name).name).unlink(missing_ok=True)


def split_files(patterns: Iterable[str], splits: Iterable[str]) -> list[str]:
    return [pattern.format(split) for split in splits for pattern in patterns]


def read_metrics(folder: Path) -> Json:
    path = folder / "metrics.json"
    if not path.is_file():
        raise InputError(f"{folder} is not a finished run's folder: it has no metrics.json.")
    document: Json = parse_json(path, read_text(path))
    expected = {"format", "verdict", "reasons", "settings", "signature", "splits", "run"}
    if not isinstance(document, dict) or not expected <= document.keys():
        raise InputError(f"{path} was not written by asr-challenge.")
    if document["format"] != FORMAT:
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
