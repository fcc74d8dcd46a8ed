"""Reads the CSV files that our own programs pass to each other. Their form is fixed, so nothing is guessed."""

import csv
from pathlib import Path

from .tables import Row


def read_own_rows(path: Path) -> dict[str, Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return {cells["id"]: Row(line, cells) for line, cells in enumerate(csv.DictReader(file, strict=True), 2)}
