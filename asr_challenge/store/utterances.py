"""A run folder's figures for each utterance, from <split>.utterances.csv."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from asr_scoring.interface.reading import Row, parse_number
from asr_scoring.interface.statistics import Array

TIMES = ("ttft_stable_ms", "ttlt_ms")


@dataclass(frozen=True)
class Utterances:
    path: Path
    rows: list[Row]  # In the order of their ids.
    _counts: dict[str, Array] = field(default_factory=dict)

    def column(self, name: str) -> list[str]:
        return [row.cells[name] for row in self.rows]

    def text(self, row: int, name: str) -> str:
        return self.rows[row].cells.get(name, "")

    def counts(self, names: Iterable[str]) -> dict[str, Array]:
        for name in set(names) - self._counts.keys():
            self._counts[name] = np.array([self._number(row, name) for row in self.rows])
        return self._counts

    def filled(self, name: str) -> "Utterances":
        """Only the rows that have something in that column."""
        return Utterances(self.path, [row for row in self.rows if row.cells.get(name)])

    @cached_property
    def latencies(self) -> Array:
        """TTFT-stable and TTLT. Each is NaN where it does not count."""
        times = np.array(
            [[self._number(row, key) if row.cells.get(key) else np.nan for key in TIMES] for row in self.rows]
        )
        times[times[:, 1] < 0, 1] = np.nan
        return times

    def _number(self, row: Row, key: str) -> float:
        return parse_number(f"{self.path}, row {row.line}", key, row.cells[key])
