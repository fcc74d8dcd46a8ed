"""A run folder's figures for each utterance, as `compare` needs them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from asr_scoring.interface import (
    METRICS,
    Array,
    InputError,
    Metrics,
    Row,
    in_words,
    parse_number,
    read_table,
    settings_of,
)

from ..store.run_folder import UNKNOWN_ONSETS, read_metrics

_TIMES = ("ttft_stable_ms", "ttlt_ms")
_GUARDED_FORMULA = re.compile(r"'(?=[\t\r]|\s*[-=+@])")


@dataclass(frozen=True)
class Utterances:
    path: Path
    rows: list[Row]  # In the order of their ids.
    _counts: dict[str, Array] = field(default_factory=dict)

    def column(self, name: str) -> list[str]:
        return [row.cells[name] for row in self.rows]

    def text(self, row: int, name: str) -> str:
        """Without the apostrophe that keeps a spreadsheet from running it."""
        cell = self.rows[row].cells.get(name, "")
        return cell[1:] if _GUARDED_FORMULA.match(cell) else cell

    def counts(self, names: Iterable[str]) -> dict[str, Array]:
        for name in set(names) - self._counts.keys():
            self._counts[name] = np.array([self._number(row, name) for row in self.rows])
        return self._counts

    @cached_property
    def latencies(self) -> Array:
        """TTFT-stable and TTLT. Each is NaN where it does not count."""
        times = np.array(
            [[self._number(row, key) if row.cells.get(key) else np.nan for key in _TIMES] for row in self.rows]
        )
        times[times[:, 1] < 0, 1] = np.nan
        return times

    def _number(self, row: Row, key: str) -> float:
        return parse_number(f"{self.path}, row {row.line}", key, row.cells[key])


@dataclass
class ScoredRun:
    letter: str
    folder: Path
    notes: list[str] = field(default_factory=list)
    lacks_times: bool = False  # It was timed, but by a version that kept no time for each utterance.
    _read: dict[str, Utterances] = field(default_factory=dict)

    @cached_property
    def metrics(self) -> Metrics:
        document = read_metrics(self.folder)
        if not document["splits"]:
            raise InputError(f"{self.folder} has no scores to compare: its verdict is {document['verdict']}.")
        if document["verdict"] != "accepted":
            self.notes.append(f"{self.letter} was rejected, and so could not win.")
        if document["run"].get("disturbed"):
            self.notes.append(f"{self.letter} was disturbed by a busy machine, so its latency is not the model's own.")
        if any("ttft_ms" in figures and "onsets" not in figures for figures in document["splits"].values()):
            self.notes.append(UNKNOWN_ONSETS)
        if sample := document["run"].get("sample"):
            self.notes.append(f"These runs had only part of the data: {sample}.")
        return document

    @property
    def is_estimate(self) -> bool:
        return self.metrics["run"].get("estimate", False)

    def summary(self, figures: Mapping[str, float | None], splits: Sequence[str]) -> dict[str, Any]:
        about = {"letter": self.letter, "folder": self.folder.as_posix(), "split": in_words(splits)}
        return {**about, "estimate": self.is_estimate, "variables": self.metrics["run"].get("variables", {}), **figures}

    def utterances(self, split: str) -> Utterances:
        if split not in self._read:
            path, figures = self.folder / f"{split}.utterances.csv", self.metrics["splits"][split]
            if not path.exists():
                raise InputError(f"{self.folder} has no {path.name}. For a fetched run, `rescore` writes one.")
            settings = settings_of(self.metrics)
            counts = dict.fromkeys(count for name in settings.traits.computed for count in METRICS[name].counts)
            needed = ("id", *counts, "speaker", *settings.groups)
            rows = read_table(path, needed, ("reference", "hypothesis", *_TIMES))
            if len(rows) != (size := figures["utterances"]):
                raise InputError(
                    f"{path} has {len(rows):,} rows, but the run had {size:,}. Was it edited? Score it again."
                )
            if "latency_ms" in figures and _TIMES[0] not in rows[0].cells:
                self.lacks_times = True
                self.notes.append(
                    f"To test {self.letter}'s latency, which an earlier version stored, `rescore` it first."
                )
            self._read[split] = Utterances(path, sorted(rows, key=lambda row: row.cells["id"]))
        return self._read[split]
