"""A finished run's folder: which files are its own, and reading them back for `compare` and `rank`."""

from collections.abc import Iterable
from pathlib import Path

from asr_ingestion.interface import LOG, RECORD
from asr_scoring.interface import (
    METRICS_FORMAT,
    OUTPUT_FILES,
    InputError,
    Metrics,
    Settings,
    figure,
    parse_json,
    read_text,
    settings_of,
    summarize,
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
_ALSO_READ = {"onsets": "speech onsets or streamed utterances", "labels": "keywords or groups"}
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
    if document["format"] < 3:
        document["summary"] = summarize(document["splits"], settings_of(document), evaluations=())
    return document


def ranked_data(document: Metrics) -> list[str]:
    """The digests of the splits that give its score. They tell splits apart, whatever those are called."""
    return sorted(document["splits"][name]["data"] for name in document["summary"]["splits"])


def require_comparable(a: Path, first: Metrics, b: Path, second: Metrics) -> None:
    """On each split that they share. Tracks and rules may differ, since they change no figure."""
    named = {figures["data"]: name for name, figures in second["splits"].items()}
    for name, figures in first["splits"].items():
        other = named.get(figures["data"], name)  # Another normalizer gives another digest.
        if other in second["splits"]:
            _require_same_rates(a, settings_of(first).of_split(name), b, settings_of(second).of_split(other))
        for key, what in _ALSO_READ.items() if figures["data"] in named else ():
            if len({figure(figures, key), figure(second["splits"][other], key)} - {None}) > 1:
                raise InputError(
                    f"{a} and {b} were scored against different {what}, so they do not compare. `rescore` both on one "
                    "data folder, with one --competition."
                )


def _require_same_rates(a: Path, first: Settings, b: Path, second: Settings) -> None:
    for key in "normalizer", "averaging":
        in_a, in_b = getattr(first, key), getattr(second, key)
        if in_a != in_b:
            raise InputError(
                f"{a} and {b} were scored with different settings: {key} is {in_a} in one and {in_b} in the other. "
                "Score both with the same --competition."
            )
    if first.text.follows_the_language and first.text is not second.text:
        raise InputError(f"{a} and {b} were scored as different languages. Score both with the same --language.")
