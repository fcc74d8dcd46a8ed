"""95% intervals and paired tests, from a bootstrap over speakers.

The interval is the estimate ± t × the bootstrap's standard error, corrected for the number of speakers. Plain
percentiles of the resamples are far too narrow with the five or ten speakers that one etiology may have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
SEED = 0
MAX_UNITS = 2000
_BETWEEN_RUNS_MS = 2.5  # Two runs of one model differ by about this much, which resampling speakers cannot show.
_MAX_WEIGHTS = 2_000_000  # Resamples times streamed utterances.
MIN_UNITS_TO_COMPARE = 4  # With fewer, their gains are too often alike by chance.
MIN_UNITS_WITH_EQUAL_GAINS = 6  # With fewer, even a gain for every one has a chance of over 5%.

Array = NDArray[np.float64]
Units = NDArray[np.intp]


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


def number_units(ids_and_speakers: Sequence[tuple[str, str]]) -> Units:
    """A number for each row's speaker, or for the row itself if it has none, whatever the order of the rows."""
    names = [speaker or "\0" + id_ for id_, speaker in ids_and_speakers]
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return np.array([numbers[name] for name in names], dtype=np.intp)


def rate_terms(counts: Array, averaging: str) -> Array:
    """From rows of (char_errors, chars, word_errors, words), the numerators and denominators of CER and WER."""
    if averaging == "pooled":
        return counts
    terms = np.ones_like(counts)
    terms[:, 0::2] = counts[:, 0::2] / np.maximum(counts[:, 1::2], 1)
    return terms


def rates(terms: Array) -> list[float | None]:
    """A percentage for each pair of columns; None where there is nothing to divide by."""
    sums = [math.fsum(column) for column in terms.T.tolist()]
    return [100 * errors / length if length else None for errors, length in zip(sums[0::2], sums[1::2], strict=True)]


def intervals(terms: Array, units: Units, ceiling: float = math.inf) -> list[tuple[float, float] | None]:
    """An interval for each pair of columns."""
    resampled, count = _resample(terms, units)
    found: list[tuple[float, float] | None] = []
    for rate, column in zip(rates(terms), resampled.T, strict=True):
        if rate is None or count < 2:
            found.append(None)
        else:
            margin = _t_critical(count - 1) * _standard_error(column, count)
            found.append((max(0.0, rate - margin), min(max(ceiling, rate), rate + margin)))
    return found


def paired(a: Array, b: Array, units: Units) -> list[Difference | None]:
    """A difference for each pair of columns, with the same speakers drawn for both systems."""
    resampled, count = _resample(np.hstack([a, b]), units)
    on_a, on_b = np.hsplit(resampled, 2)
    return [
        None if rate_a is None or rate_b is None else _difference(rate_a, rate_b, column, count)
        for rate_a, rate_b, column in zip(rates(a), rates(b), (on_b - on_a).T, strict=True)
    ]


def latency_interval(times: Array, units: Units) -> tuple[float, float] | None:
    """`times` has each utterance's TTFT-stable and TTLT, with NaN for one that does not count."""
    resampled, count = _resample_latency(times, units)
    if count < 2:
        return None
    margin, latency = _t_critical(count - 1) * _standard_error(resampled, count), _latency(times)
    floor = min(0.0, float(np.nanmin(times, axis=0).mean()))  # Only a word before the onset makes a latency negative.
    return max(floor, latency - margin), latency + margin


def paired_latency(a: Array, b: Array, units: Units) -> Difference:
    """The draws depend on the units alone, so they are the same for both systems."""
    (on_a, count), (on_b, _) = _resample_latency(a, units), _resample_latency(b, units)
    return _difference(_latency(a), _latency(b), on_b - on_a, count, _BETWEEN_RUNS_MS)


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
    draws = np.random.default_rng(SEED).integers(count, size=(resamples, count))
    drawn = np.bincount((draws + count * np.arange(resamples)[:, None]).ravel(), minlength=resamples * count)
    latencies = np.zeros(resamples)
    for column in times.T:
        in_order = np.argsort(column)[: np.isfinite(column).sum()]
        running = drawn.reshape(resamples, count)[:, unit_of_row[in_order]].cumsum(axis=1)
        half = running[:, -1:] / 2
        middle = column[in_order][(running >= half).argmax(axis=1)] + column[in_order][(running > half).argmax(axis=1)]
        latencies += np.where(half[:, 0] > 0, middle / 4, np.nan)
    return latencies, count


def _difference(a: float, b: float, resampled: Array, count: int, other_error: float = 0) -> Difference:
    error = math.hypot(_standard_error(resampled, count), other_error) if count > 1 else 0
    equal_gains = error < 1e-9
    if count < (MIN_UNITS_WITH_EQUAL_GAINS if equal_gains else MIN_UNITS_TO_COMPARE):
        return Difference(a, b, b - a, None, 1.0 if a == b else None)
    margin = _t_critical(count - 1) * error
    if a == b:
        p = 1.0
    elif equal_gains:  # Student's t has no spread to go by, so this is the chance that all fall on one side.
        p = 2 * 0.5**count
    else:
        p = _t_tail(abs(b - a) / error, count - 1)
    return Difference(a, b, b - a, (b - a - margin, b - a + margin), p)


def _resample(terms: Array, units: Units) -> tuple[Array, int]:
    """The rates of each resample, and how many units a resample draws."""
    numbers, unit_of_row = np.unique(units, return_inverse=True)
    random = np.random.default_rng(SEED)
    count = min(len(numbers), MAX_UNITS)
    if count < len(numbers):  # Random batches of independent units have the same standard error, and cost less.
        unit_of_row = random.permutation(len(numbers))[unit_of_row] % count
    totals = [np.bincount(unit_of_row, column) for column in terms.T]
    draws = random.integers(count, size=(RESAMPLES, count))
    sums = np.column_stack([total[draws].sum(axis=1) for total in totals])
    with np.errstate(divide="ignore", invalid="ignore"):
        return 100 * sums[:, 0::2] / sums[:, 1::2], count


def _standard_error(resampled: Array, count: int) -> float:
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
