"""A finished run's folder: which files are its own, and reading them back for `compare` and `rank`."""

from collections.abc import Iterable
from pathlib import Path

from asr_ingestion.interface import LOG, RECORD
from asr_scoring.interface import (
    METRICS_FORMAT,
    OUTPUT_FILES,
    InputError,
    Metrics,
    SplitFigures,
    parse_json,
    read_text,
    settings_of,
)

from . import output_folder
from .provenance import PROVENANCE

WORK = ".asr-challenge-work"
FAILED = "failed-run"  # Where a failure goes when the folder holds a scored result.
# A * stands for a split's name.
RESULT_FILES = OUTPUT_FILES
RAW_FILES = (LOG, "*.predict.csv", "*.partial_results.json")
TRANSCRIPTS = "transcripts.txt"
FETCHED_FILES = (PROVENANCE, RECORD, TRANSCRIPTS)
UNKNOWN_ONSETS = (
    "Runs that release 0.2.0 or earlier scored do not say which speech onsets they had. If those have ever been "
    "changed, `rescore` the runs first."
)
CHANGES = "changes.csv"  # Beside the folders that `rescore` writes.


def publish_run(staged: Path, out: Path, is_worse: bool = False) -> Path:
    """Returns where the files went. Neither a failure nor a result that `is_worse` replaces a scored result."""
    failed_beside_a_result = (is_worse or not (staged / "scores.json").exists()) and (out / "scores.json").exists()
    folder = out / FAILED if failed_beside_a_result else out
    output_folder.publish(staged, folder, outdated=RESULT_FILES + RAW_FILES + FETCHED_FILES)
    if not failed_beside_a_result:
        output_folder.withdraw(out / FAILED)
    return folder


def run_folders(paths: Iterable[Path]) -> list[Path]:
    """A folder of run folders, such as `fetch` writes, stands for all of them."""
    found = []
    for path in paths:
        within = sorted(filter(_is_run, path.glob("[!.]*"))) if path.is_dir() and not _is_run(path) else []
        if path.name != CHANGES or CHANGES not in output_folder.read_ledger(path.parent):
            found += within or [path]
    return found


def _is_run(folder: Path) -> bool:
    return (folder / "metrics.json").is_file() or any(folder.glob("*.predict.csv"))


def names_for(patterns: Iterable[str], splits: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(pattern.replace("*", split) for split in splits for pattern in patterns))


def read_metrics(folder: Path) -> Metrics:
    path = folder / "metrics.json"
    if not path.is_file():
        raise InputError(f"{folder} is not a finished run's folder: it has no metrics.json.")
    document: Metrics = parse_json(path, read_text(path))
    expected = {"format", "verdict", "reasons", "settings", "signature", "splits", "run"}
    if not isinstance(document, dict) or not expected <= document.keys():
        raise InputError(f"{path} was not written by asr-challenge.")
    if document["format"] not in range(1, METRICS_FORMAT + 1):
        raise InputError(f"{path} was written by a later version of asr-challenge. Upgrade to read it.")
    return document


def require_same_rates(a: Path, first: Metrics, b: Path, second: Metrics) -> None:
    """Tracks and rules may differ, since they change no rate."""
    settings = settings_of(first), settings_of(second)
    for key in "normalizer", "averaging":
        in_a, in_b = (getattr(each, key) for each in settings)
        if in_a != in_b:
            raise InputError(
                f"{a} and {b} were scored with different settings: {key} is {in_a} in one and {in_b} in the other. "
                "Score both with the same --competition."
            )
    if settings[0].text.follows_the_language and settings[0].text is not settings[1].text:
        raise InputError(f"{a} and {b} were scored as different languages. Score both with the same --language.")


def require_same_onsets(a: Path, first: SplitFigures, b: Path, second: SplitFigures) -> None:
    if "onsets" in first and "onsets" in second and first["onsets"] != second["onsets"]:
        raise InputError(
            f"{a} and {b} were scored against different speech onsets or streamed utterances, so their latencies do "
            "not compare. `rescore` both on one data folder."
        )
