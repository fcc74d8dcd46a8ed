"""CSV files that are safe to open in a spreadsheet, and that we can read back exactly."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..reading.tables import Row, read_table

# A text that has such an apostrophe already gets one more, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@])")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            [f"'{cell}" if type(cell) is str and _FORMULA.match(cell) else cell for cell in row] for row in rows
        )


def read_own_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """One that `write_table` wrote."""
    rows = read_table(path, required, optional)
    for cells in (row.cells for row in rows):
        cells |= {name: cell[1:] for name, cell in cells.items() if cell[:1] == "'" and _FORMULA.match(cell)}
    return rows
