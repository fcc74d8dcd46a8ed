"""The streaming audit: is a system less accurate on the utterances that were streamed than on the rest?

Only streamed utterances are timed, and only they must match between the passes. A model that could recognize them in
Pass 1 could answer them quickly and badly, and take its time over all others. Whatever told it which they were, this
gap would show. The figures are for the organizer, and are on no public page.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .intervals import Array

# Speakers with fewer utterances than this are treated as one, since their own average would be mostly noise.
MIN_UTTERANCES_OF_A_SPEAKER = 10

Labels = NDArray[np.intp]


def matched_gap(
    error_rates: Array, streamed: NDArray[np.bool_], speakers: Labels, lengths: Labels
) -> tuple[float, float]:
    """How much higher the streamed utterances' error rates are, and that figure's standard error.

    The streamed utterances are not a random sample: they are spread evenly over speakers, and are not very short. So
    the effect of length is taken out, and each is compared with its own speaker's other utterances. The standard error
    is that of choosing as many of each speaker's utterances at random.
    """
    residuals = error_rates.copy()
    for length in np.unique(lengths):
        others = (lengths == length) & ~streamed
        enough = others.sum() >= MIN_UTTERANCES_OF_A_SPEAKER
        residuals[lengths == length] -= error_rates[others if enough else ~streamed].mean()
    comparable = (np.bincount(speakers) >= MIN_UTTERANCES_OF_A_SPEAKER) & (np.bincount(speakers, ~streamed) > 0)
    pools = np.where(comparable[speakers], speakers + 1, 0)
    everyone_else = residuals[~streamed]
    total = variance = 0.0
    for rows in np.split(np.argsort(pools, kind="stable"), np.cumsum(np.bincount(pools))[:-1]):
        own, others = residuals[rows[streamed[rows]]], residuals[rows[~streamed[rows]]]
        if len(own):
            others = others if len(others) else everyone_else
            total += len(own) * (own.mean() - others.mean())
            variance += len(own) ** 2 * np.concatenate([own, others]).var(ddof=1) * (1 / len(own) + 1 / len(others))
    count = int(streamed.sum())
    return float(total) / count, math.sqrt(variance) / count
