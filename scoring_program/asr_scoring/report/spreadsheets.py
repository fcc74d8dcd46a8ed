"""CSV files that are safe to open in a spreadsheet, and that we can read back exactly."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

from ..reading.tables import Row, read_table

# A text that has such an apostrophe already gets one more, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@])")
_MAY_HAVE_FORMULAS = re.compile(f"\0{_FORMULA.pattern}")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(zip(*map(_as_text, zip(*rows, strict=True)), strict=True))


def _as_text(column: Sequence[object]) -> Sequence[object]:
    """One search of the whole column is far faster than one for each cell, and most columns need no change."""
    kinds = set(map(type, column))
    if str not in kinds or (
        kinds == {str} and not _MAY_HAVE_FORMULAS.search("\0" + "\0".join(cast(Sequence[str], column)))
    ):
        return column
    return [f"'{cell}" if type(cell) is str and _FORMULA.match(cell) else cell for cell in column]


def read_own_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """One that `write_table` wrote."""
    rows = read_table(path, required, optional)
    for cells in (row.cells for row in rows):
        cells |= {name: cell[1:] for name, cell in cells.items() if cell[:1] == "'" and _FORMULA.match(cell)}
    return rows
