"""The CSV files that our own programs pass to each other. Their form is fixed, so nothing is guessed."""

import csv
from collections.abc import Mapping
from pathlib import Path

from .tables import Row


def read_own_rows(path: Path) -> dict[str, Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return {cells["id"]: Row(line, cells) for line, cells in enumerate(csv.DictReader(file, strict=True), 2)}


def read_own_predictions(path: Path) -> dict[str, str]:
    """Raises ValueError or csv.Error if ingestion did not write the file."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file, strict=True)
        if next(rows, None) != ["id", "raw_hypos"]:
            raise ValueError("The header is not id,raw_hypos.")
        listed = list(rows)
    if len(hypotheses := dict(listed)) < len(listed):
        raise ValueError("An id is repeated.")
    return hypotheses


def write_own_predictions(path: Path, hypotheses: Mapping[str, str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "raw_hypos"), *hypotheses.items()])
