"""Writes CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A CSV for spreadsheets: a text that one would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            cells = [_as_text(cell) if type(cell) is str and not cell[:1].isalnum() else cell for cell in row]
            line = ",".join(map(str, cells))
            # The csv module takes its time over each character, and most rows have nothing for it to do.
            if line.count(",") == len(cells) - 1 > 0 and not (
                '"' in line or "\n" in line or "\r" in line or None in cells
            ):
                file.write(line + "\r\n")
            else:
                writer.writerow(cells)


def _as_text(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell
