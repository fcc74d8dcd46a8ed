"""A finished run's folder: which files are its own."""

from collections.abc import Iterable
from pathlib import Path

from asr_ingestion.interface import LOG, RECORD
from asr_scoring.interface.results import OUTPUT_FILES

from . import ledger, output_folder
from .provenance import PROVENANCE

WORK = ".asr-challenge-work"
FAILED = "failed-run"  # Where a failure goes when the folder holds a scored result.
# A * stands for a split's name.
RESULT_FILES = OUTPUT_FILES
RAW_FILES = (LOG, "*.predict.csv", "*.partial_results.json")
TRANSCRIPTS = "transcripts.txt"
FETCHED_FILES = (PROVENANCE, RECORD, TRANSCRIPTS)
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
        if path.name != CHANGES or CHANGES not in ledger.read_ledger(path.parent):
            found += within or [path]
    return found


def _is_run(folder: Path) -> bool:
    return (folder / "metrics.json").is_file() or any(folder.glob("*.predict.csv"))


def names_for(patterns: Iterable[str], splits: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(pattern.replace("*", split) for split in splits for pattern in patterns))
