"""What a metric is: counts for each utterance, and a score from their sums. Most are a percentage of two counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .intervals import Array, Score, Terms, percentage, rate_terms
from .words import Words


class Heard(NamedTuple):
    """One utterance, as a metric sees it."""

    hypothesis: str  # Normalized.
    cells: Mapping[str, str]  # Of the manifest's `columns`, as written.
    normalize: Callable[[str], str]


@dataclass(frozen=True)
class Metric:
    title: str  # In lower case, with underscores and any unit but %, it must give the name. Exports are read so.
    in_words: str
    meaning: str
    counts: tuple[str, ...]  # What is counted, and out of what. Each is a column of <split>.utterances.csv.
    counted: str = ""  # As in "3 of 8 words wrong".
    count: Callable[[Heard], tuple[float, float]] | None = None  # None for the errors, which are always counted.
    count_streamed: Callable[[Words], tuple[float, ...]] | None = None  # For a metric of the streamed utterances alone.
    unit: str = "%"
    score: Score = percentage
    for_each_group: bool = False  # Its `score` then gets a pair of sums for each group.
    columns: tuple[str, ...] = ()
    needs: str = "references with words"  # Of a manifest, which otherwise gives no score.
    higher_is_better: bool = False
    follows_averaging: bool = True  # Otherwise it is always pooled.

    @property
    def heading(self) -> str:
        return f"{self.title} {self.unit}"

    @property
    def better(self) -> str:
        return "higher" if self.higher_is_better else "lower"

    @property
    def best(self) -> str:
        return "highest" if self.higher_is_better else "lowest"

    @property
    def of_silence(self) -> float:
        """The score of a system that says nothing."""
        return 0 if self.higher_is_better else 100

    def loss(self, value: float) -> float:
        """Of a score or of a change in it. Lower is better, whichever way the metric points."""
        return -value if self.higher_is_better else value

    def terms(self, counts: Mapping[str, Array], averaging: str, groups: Sequence[list[int]]) -> Terms:
        """`groups` has the row numbers of each group that counts."""
        pairs = np.column_stack([counts[name] for name in self.counts])
        pairs = rate_terms(pairs, averaging if self.follows_averaging else "pooled")
        if not self.for_each_group:
            return Terms(pairs, self.score)
        apart = np.zeros((len(pairs), 2 * max(1, len(groups))))
        for number, rows in enumerate(groups):
            apart[rows, 2 * number : 2 * number + 2] = pairs[rows]
        return Terms(apart, self.score)
