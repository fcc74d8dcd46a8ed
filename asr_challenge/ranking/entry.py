"""One system's result, as a ranking sees it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from asr_scoring.interface.results import RankEvidence
from asr_scoring.interface.settings import ERROR_RATES, METRICS, STREAM_METRICS, Kind

Interval = tuple[float, float]

BY_SPLIT = "split"  # In place of a group column.
DECIMALS = 10  # Codabench's, so that a run folder and its export rank alike.


class Gap(NamedTuple):
    """From a run's streaming audit, in points of CER."""

    points: float
    standard_error: float


class GroupRates(NamedTuple):
    column: str
    label: str
    rates: Mapping[str, float | None]


@dataclass(frozen=True)
class Entry:
    """A system's result. Of two entries, the one with the lower `order` was submitted earlier."""

    team: str
    system: str
    kind: Kind
    figures: Mapping[str, float] = field(hash=False)  # By metric, and the latency. Only those that are known.
    eligible: bool = True
    submitted: str = ""
    order: float = 0
    intervals: Mapping[str, Interval] = field(default_factory=dict, hash=False)
    broken_rules: tuple[str, ...] = ()
    waived: bool = False
    disturbed: bool = False
    gap: Gap | None = None  # None if no streaming audit came with it.
    admitted: bool = False
    estimate: bool = False
    is_sample: bool = False
    groups: Sequence[GroupRates] = field(default=(), hash=False)
    folder: Path | None = None  # If it came with a run folder.
    organization: str = ""  # The team for which it was entered on Codabench.
    set_aside: str = ""  # Why `fetch` found that it does not compete.
    fault: str = ""  # A sentence for the public on why it failed or was rejected, where its run folder tells.
    ranked_on: tuple[str, ...] = ()
    phase: str = ""  # If it was fetched.
    is_of_the_last_phase: bool = False
    files: str = ""  # A digest of the submission.
    evidence: RankEvidence | None = field(default=None, compare=False)
    doubts: tuple[str, ...] = ()  # What was seen that holds it, if it would change who wins.
    guessing: str = ""  # Likewise, if its latency would.

    @property
    def scored(self) -> bool:
        return all(key in self.figures for key in self.kind.decided_by)

    @property
    def losses(self) -> list[float]:
        """Its metrics in the order in which they decide, each turned so that lower is better."""
        known = {name: METRICS[name].loss(self.figures[name]) for name in self.kind.rates if name in self.figures}
        return [exact(known.get(name)) for name in self.kind.rates]

    @property
    def point(self) -> tuple[float, float]:
        """The first of those, and the latency."""
        return self.losses[0], exact(self.figures.get(self.kind.latency))

    @property
    def interval(self) -> Interval | None:
        """That of the metric that ranks."""
        return self.intervals.get(self.kind.rates[0])

    @property
    def by_split(self) -> dict[str, float | None]:
        """The metric that ranks, on each of the splits whose mean it is."""
        return {each.label: each.rates.get(self.kind.rates[0]) for each in self.groups if each.column == BY_SPLIT}

    @property
    def beats_silence(self) -> bool:
        """Where only what is found counts, a list of all words would do well too, so the errors count as well."""
        metric = self.kind.primary
        is_padding = metric.higher_is_better and self.figures["cer"] >= 100
        return self.losses[0] < metric.loss(metric.of_silence) and not is_padding


def heading_of(key: str) -> str:
    return METRICS[key].heading if key in METRICS else "Latency ms"


def other_metrics(entries: Iterable[Entry]) -> list[str]:
    """Those that a table has columns for, after the usual ones."""
    listed = list(entries)
    rates = dict.fromkeys(name for entry in listed for name in entry.kind.rates if name not in ERROR_RATES)
    return [*rates, *(name for name in STREAM_METRICS if any(name in entry.figures for entry in listed))]


def measures_of(entries: Sequence[Entry]) -> list[str]:
    """The figures to show for the entries of one track, those that decide first."""
    kind = entries[0].kind
    known = (key for key in ("latency_ms", *STREAM_METRICS) if any(key in entry.figures for entry in entries))
    return list(dict.fromkeys((*kind.decided_by, *kind.rates, *known)))


def exact(value: float | None) -> float:
    return math.inf if value is None else round(value, DECIMALS)
