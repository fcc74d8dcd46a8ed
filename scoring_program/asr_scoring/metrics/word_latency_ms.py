"""The mean delay of the words that the finals have right.

On its own, that mean would reward a model for saying only the words that come quickly. So if the finals have too few
words, or too few right, missed words make up the number. Each of those takes until the final.
"""

import numpy as np

from ..measures.intervals import Array
from ..measures.metric import Metric
from ..measures.words import Words

# As shares of the references' words.
_LEAST_SAID, _LEAST_RIGHT = 3 / 4, 1 / 3


def _count(words: Words) -> tuple[float, ...]:
    delays = [delay for delay in words.delays if delay is not None]
    waits = [wait for wait, delay in zip(words.waits, words.delays, strict=True) if delay is None]
    said = min(words.in_final, len(words.delays))
    return round(1000 * sum(delays), 4), len(delays), round(1000 * sum(waits), 4), len(waits), said


def _mean(sums: Array) -> Array:
    delay, right, wait, missed, said = np.moveaxis(sums, -1, 0)
    spoken = right + missed
    made_up = np.maximum(0, np.maximum(_LEAST_SAID * spoken - said, _LEAST_RIGHT * spoken - right))
    with np.errstate(invalid="ignore"):
        mean: Array = (delay + made_up * wait / np.maximum(missed, 1)) / (right + made_up)
    return mean


METRIC = Metric(
    title="Word latency",
    unit="ms",
    in_words="word latency",
    meaning=(
        "The mean time from the end of a spoken word until it is shown and stays, for the words that the final has "
        "right. If the finals have under three quarters as many words as the references, or under a third of them "
        "right, missed words make up the number, and each of those takes until the final."
    ),
    counts=("word_delays_ms", "words_timed", "missed_waits_ms", "words_missed", "words_said"),
    count_streamed=_count,
    score=_mean,
    follows_averaging=False,
)
