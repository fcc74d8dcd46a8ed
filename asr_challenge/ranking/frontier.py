"""The order within one track, who wins it, and how often they still would with other speakers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .entry import DECIMALS, Entry


@dataclass(frozen=True)
class RankedEntry:
    rank: int
    entry: Entry
    winner: bool
    stays: float | None = None  # For a winner: the share of resamples in which it wins.


def is_beaten(point: ArrayLike, points: ArrayLike, tie_ms: float) -> NDArray[np.bool_]:
    """Whether one of `points` is at least as good on both measures, and better on one.

    A point is a loss and a latency. With a further axis, of resamples, there is an answer for each.
    """
    with np.errstate(invalid="ignore"):  # Two latencies may both be infinite.
        worse, slower = np.moveaxis(np.nan_to_num(np.subtract(points, point), posinf=1e99, neginf=-1e99), 1, 0)
    slower = np.round(slower, DECIMALS - 1)
    beaten: NDArray[np.bool_] = ((worse <= 0) & (slower <= tie_ms) & ((worse < 0) | (slower < -tie_ms))).any(axis=0)
    return beaten


def winners_among(rivals: Sequence[Entry]) -> list[Entry]:
    """The rivals are of one track, and all compete."""
    able = [entry for entry in rivals if entry.beats_silence]
    if not able or not able[0].kind.streams:
        return sorted(able, key=lambda entry: (entry.losses, entry.order))[:1]
    points = np.array([entry.point for entry in able])
    return [entry for entry, point in zip(able, points, strict=True) if not is_beaten(point, points, entry.kind.tie_ms)]


def in_order_of_rank(rivals: Sequence[Entry]) -> list[RankedEntry]:
    winners = set(winners_among(rivals))

    def key(entry: Entry) -> tuple[object, ...]:
        standing = entry.point if entry.kind.streams else not entry.beats_silence
        return entry not in winners, standing, entry.losses, entry.order

    stays = _shares_of_resamples(winners, [entry for entry in rivals if entry.beats_silence])
    in_order = enumerate(sorted(rivals, key=key), 1)
    return [RankedEntry(number, entry, entry in winners, stays.get(entry)) for number, entry in in_order]


def _shares_of_resamples(winners: set[Entry], rivals: Sequence[Entry]) -> dict[Entry, float]:
    """Empty unless every rival came with its resamples."""
    resampled = {}
    for entry in rivals:
        kind, given = entry.kind, entry.evidence["resamples"] if entry.evidence else {}
        if not all(key in given for key in kind.decided_by):
            return {}
        losses = kind.primary.loss(1) * np.array(given[kind.rates[0]], float)
        resampled[entry] = np.array([losses, given[kind.latency] if kind.streams else np.zeros(len(losses))], float)
    points = np.array(list(resampled.values()))
    if not winners or not (known := np.isfinite(points).all(axis=(0, 1))).any():
        return {}
    return {entry: 1 - float(is_beaten(resampled[entry], points, entry.kind.tie_ms)[known].mean()) for entry in winners}
