"""A run folder's figures for each utterance, from <split>.utterances.csv."""

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from asr_scoring.interface.reading import Row, parse_number
from asr_scoring.interface.statistics import Array, Units, number_units

TIMES = ("ttft_stable_ms", "ttlt_ms")


class Utterances:
    """By columns, in the order of the ids. Runs on one test set share most of their texts, which are kept once."""

    def __init__(self, path: Path, rows: Sequence[Row]) -> None:
        order = sorted(range(len(rows)), key=[row.cells["id"] for row in rows].__getitem__)
        self.path, self._lines = path, np.array([row.line for row in rows])[order]
        in_the_file = (
            list(map(sys.intern, cells)) for cells in zip(*(row.cells.values() for row in rows), strict=True)
        )
        self.columns = {
            name: list(map(cells.__getitem__, order)) for name, cells in zip(rows[0].cells, in_the_file, strict=True)
        }
        self._numbers: dict[str, Array] = {}

    def column(self, name: str) -> list[str]:
        return self.columns.get(name) or [""] * len(self._lines)

    def numbers(self, name: str, may_be_blank: bool = True) -> Array:
        """NaN where a cell is blank."""
        if name not in self._numbers:
            lines = dict(zip(self.column(name), self._lines.tolist(), strict=True))
            values = {
                cell: parse_number(f"{self.path}, row {line}", name, cell) if cell or not may_be_blank else np.nan
                for cell, line in lines.items()
            }
            self._numbers[name] = np.array([values[cell] for cell in self.column(name)])
        return self._numbers[name]

    def counts(self, names: Iterable[str]) -> dict[str, Array]:
        return {name: self.numbers(name, may_be_blank=False) for name in names}

    @cached_property
    def units(self) -> Units:
        return number_units(list(zip(self.column("id"), self.column("speaker"), strict=True)))

    @cached_property
    def latencies(self) -> Array:
        """TTFT-stable and TTLT. Each is NaN where it does not count."""
        times = np.column_stack([self.numbers(key) for key in TIMES])
        times[times[:, 1] < 0, 1] = np.nan
        return times
