"""95% intervals and paired tests, from a bootstrap over speakers.

The interval is the estimate ± t × the bootstrap's standard error, corrected for the number of speakers. Plain
percentiles of the resamples are far too narrow with the five or ten speakers that one etiology may have.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
SEED = 0
MAX_UNITS = 2000
BETWEEN_RUNS_MS = 2.5  # Two runs of one model differ by about this much, which resampling speakers cannot show.
_MAX_WEIGHTS = 2_000_000  # Resamples times streamed utterances.
MIN_UNITS_TO_COMPARE = 4  # With fewer, their gains are too often alike by chance.
MIN_UNITS_WITH_EQUAL_GAINS = 6  # With fewer, even a gain for every one has a chance of over 5%.

Array = NDArray[np.float64]
Units = NDArray[np.intp]
Score = Callable[[Array], Array]  # From summed counts, which lie along the last axis. NaN where there is none.


def percentages(sums: Array) -> Array:
    """One for each pair of sums."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(sums[..., 1::2] > 0, 100 * sums[..., 0::2] / sums[..., 1::2], np.nan)


def percentage(sums: Array) -> Array:
    return percentages(sums)[..., 0]


def _sums(rows: Array) -> Array:
    """Exact, and so the same in any order. Halves and whole numbers need no care for that."""
    if (np.round(2 * rows) == 2 * rows).all():
        return np.asarray(np.ones(len(rows)) @ rows)  # Far faster than `sum` down a few long columns.
    return np.array([math.fsum(column) for column in rows.T.tolist()])


class Terms(NamedTuple):
    """One metric's counts, with a row for each utterance."""

    rows: Array
    score: Score = percentage

    def of(self, chosen: list[int]) -> "Terms":
        return Terms(self.rows[chosen], self.score)

    @property
    def value(self) -> float | None:
        value = float(self.score(_sums(self.rows)))
        return None if math.isnan(value) else value


class Estimate(NamedTuple):
    value: float
    standard_error: float
    units: int  # How many were resampled.
    floor: float = 0
    ceiling: float = math.inf

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.units < 2:
            return None
        margin = _t_critical(self.units - 1) * self.standard_error
        return max(self.floor, self.value - margin), min(max(self.ceiling, self.value), self.value + margin)


@dataclass(frozen=True)
class Difference:
    """B's rate minus A's, in percentage points or milliseconds.

    Too few speakers give neither an interval nor a p-value.
    """

    a: float
    b: float
    difference: float
    interval: tuple[float, float] | None
    p: float | None
    standard_error: float
    units: int


def number_units(ids_and_speakers: Sequence[tuple[str, str]]) -> Units:
    """A number for each row's speaker, or for the row itself if it has none, whatever the order of the rows."""
    names = [speaker or "\0" + id_ for id_, speaker in ids_and_speakers]
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return np.array([numbers[name] for name in names], dtype=np.intp)


def rate_terms(counts: Array, averaging: str) -> Array:
    """From rows of counts in pairs, such as errors and a length, the numerators and denominators of their rates."""
    if averaging == "pooled":
        return counts
    terms = np.ones_like(counts)
    terms[:, 0::2] = counts[:, 0::2] / np.maximum(counts[:, 1::2], 1)
    return terms


def rates(terms: Array) -> list[float | None]:
    """A percentage for each pair of columns; None where there is nothing to divide by."""
    sums = _sums(terms).tolist()
    return [100 * errors / length if length else None for errors, length in zip(sums[0::2], sums[1::2], strict=True)]


def estimate(metrics: Sequence[Terms], units: Units) -> list[Estimate | None]:
    """None for a metric that has no value."""
    resampled, count = _resample(metrics, units)
    return [
        None if (value := terms.value) is None else Estimate(value, _standard_error(scores, count), count)
        for terms, scores in zip(metrics, resampled, strict=True)
    ]


def paired(a: Sequence[Terms], b: Sequence[Terms], units: Units, between_runs: float = 0) -> list[Difference | None]:
    """A difference for each metric, with the same speakers drawn for both systems."""
    resampled, count = _resample([*a, *b], units)
    found: list[Difference | None] = []
    for number, (in_a, in_b) in enumerate(zip(a, b, strict=True)):
        value_a, value_b = in_a.value, in_b.value
        if value_a is None or value_b is None:
            found.append(None)
        else:
            error = math.hypot(_standard_error(resampled[len(a) + number] - resampled[number], count), between_runs)
            found.append(_difference(value_a, value_b, error, count))
    return found


def mean_estimate(parts: Sequence[Estimate]) -> Estimate:
    """The unweighted mean over test sets, whose speakers are taken to be different people."""
    value, floor, ceiling = (fmean(getattr(each, key) for each in parts) for key in ("value", "floor", "ceiling"))
    return Estimate(value, *_error_of_the_mean(parts), floor, ceiling)


def mean_difference(parts: Sequence[Difference]) -> Difference:
    """Likewise. It is tested only if each set has speakers enough."""
    error, units = _error_of_the_mean(parts)
    if (fewest := min(each.units for each in parts)) < MIN_UNITS_TO_COMPARE:
        units = fewest
    return _difference(fmean(each.a for each in parts), fmean(each.b for each in parts), error, units)


def _error_of_the_mean(parts: Sequence[Estimate | Difference]) -> tuple[float, int]:
    """With the number of units that it is worth, by Welch and Satterthwaite's formula."""
    variance, fewest = sum(each.standard_error**2 for each in parts), min(each.units for each in parts)
    if fewest < 2 or variance < 1e-18 or len(parts) == 1:
        return math.sqrt(variance) / len(parts), fewest
    freedom = variance**2 / sum(each.standard_error**4 / (each.units - 1) for each in parts)
    return math.sqrt(variance) / len(parts), 1 + math.floor(freedom + 1e-9)


def estimate_latency(times: Array, units: Units) -> Estimate:
    """`times` has each utterance's TTFT-stable and TTLT, with NaN for one that does not count."""
    resampled, count = _resample_latency(times, units)
    floor = min(0.0, float(np.nanmin(times, axis=0).mean()))  # Only a word before the onset makes a latency negative.
    return Estimate(_latency(times), _standard_error(resampled, count), count, floor)


def paired_latency(a: Array, b: Array, units: Units) -> Difference:
    """The draws depend on the units alone, so they are the same for both systems."""
    (on_a, count), (on_b, _) = _resample_latency(a, units), _resample_latency(b, units)
    error = math.hypot(_standard_error(on_b - on_a, count), BETWEEN_RUNS_MS)
    return _difference(_latency(a), _latency(b), error, count)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected so that the chance of any false finding among them is no more than that of one alone."""
    corrected, highest = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[index] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return corrected


def _latency(times: Array) -> float:
    return float(np.nanmedian(times, axis=0).mean())


def _resample_latency(times: Array, units: Units) -> tuple[Array, int]:
    """A resample weighs each utterance by how often its speaker was drawn."""
    numbers, unit_of_row = np.unique(units, return_inverse=True)
    count, resamples = len(numbers), min(RESAMPLES, max(200, _MAX_WEIGHTS // len(times)))
    return weighted_latencies(times, times_drawn(count, resamples, SEED)[:, unit_of_row]), count


def times_drawn(count: int, resamples: int, seed: int) -> Array:
    """For each resample, how often each of `count` units was drawn."""
    return _how_often(np.random.default_rng(seed).integers(count, size=(resamples, count)))


def _how_often(draws: Units) -> Array:
    resamples, count = draws.shape
    drawn = np.bincount((draws + count * np.arange(resamples)[:, None]).ravel(), minlength=resamples * count)
    return drawn.reshape(resamples, count).astype(np.float64)


def weighted_latencies(times: Array, weights: Array) -> Array:
    """One for each row of `weights`, which says how often each utterance counts."""
    latencies = np.zeros(len(weights))
    for column in times.T:
        in_order = np.argsort(column)[: np.isfinite(column).sum()]
        running = weights[:, in_order].cumsum(axis=1)
        half = running[:, -1:] / 2
        middle = column[in_order][(running >= half).argmax(axis=1)] + column[in_order][(running > half).argmax(axis=1)]
        latencies += np.where(half[:, 0] > 0, middle / 4, np.nan)
    return latencies


def _difference(a: float, b: float, error: float, count: int) -> Difference:
    equal_gains = error < 1e-9
    if count < (MIN_UNITS_WITH_EQUAL_GAINS if equal_gains else MIN_UNITS_TO_COMPARE):
        return Difference(a, b, b - a, None, 1.0 if a == b else None, error, count)
    margin = _t_critical(count - 1) * error
    if a == b:
        p = 1.0
    elif equal_gains:  # Student's t has no spread to go by, so this is the chance that all fall on one side.
        p = 2 * 0.5**count
    else:
        p = _t_tail(abs(b - a) / error, count - 1)
    return Difference(a, b, b - a, (b - a - margin, b - a + margin), p, error, count)


def _resample(metrics: Sequence[Terms], units: Units) -> tuple[list[Array], int]:
    """Each metric's score in each resample, and how many units a resample draws."""
    numbers, unit_of_row = np.unique(units, return_inverse=True)
    batch_of_unit, drawn = _draws(len(numbers))
    return [scores_of_resamples(terms, batch_of_unit[unit_of_row], drawn) for terms in metrics], drawn.shape[1]


def scores_of_resamples(terms: Terms, unit_of_row: Units, drawn: Array) -> Array:
    totals = np.column_stack([np.bincount(unit_of_row, column, drawn.shape[1]) for column in terms.rows.T])
    # Counts are whole or halves, and so add up exactly. Other terms need rounding, as each system's BLAS differs.
    return terms.score(np.round(drawn @ totals, 9))


@lru_cache(maxsize=4)
def _draws(units: int) -> tuple[Units, Array]:
    """Very many units are drawn in random batches, which have the same standard error and cost less."""
    random, count = np.random.default_rng(SEED), min(units, MAX_UNITS)
    batch_of_unit = random.permutation(units) % count if count < units else np.arange(units)
    return batch_of_unit, _how_often(random.integers(count, size=(RESAMPLES, count)))


def _standard_error(resampled: Array, count: int) -> float:
    if count < 2 or not np.isfinite(resampled).any():
        return 0
    return float(resampled[np.isfinite(resampled)].std()) * math.sqrt(count / (count - 1))


@lru_cache(maxsize=64)
def _t_table(freedom: int) -> tuple[Array, Array]:
    """Student's two-sided tail against the angle atan(t ÷ √freedom), over which the density is cos^(freedom − 1)."""
    angles = np.linspace(0, math.pi / 2, 20_001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    return angles, np.append(np.cumsum(density[::-1])[::-1], 0) / density.sum()


def _t_tail(t: float, freedom: int) -> float:
    return min(1.0, _rounded(np.interp(math.atan(t / math.sqrt(freedom)), *_t_table(freedom))))


def _t_critical(freedom: int) -> float:
    angles, tails = _t_table(freedom)
    return _rounded(math.sqrt(freedom) * math.tan(np.interp(0.05, tails[::-1], angles[::-1])))


def _rounded(value: float) -> float:
    """To 8 digits. Each system's cosine differs in its last digits, and results must not."""
    return float(f"{value:.8g}")
