from dataclasses import replace

import numpy as np

from ..measures.intervals import Array, percentages
from .cer import METRIC as CER


def _highest(sums: Array) -> Array:
    """A resample may have no speaker of some group, and `fmax` passes over that group."""
    highest: Array = np.fmax.reduce(percentages(sums), axis=-1)
    return highest


METRIC = replace(
    CER,
    title="Worst group CER",
    in_words="character error rate of the worst group",
    meaning="The highest CER of any group of speakers. Only groups that are large enough to be shown count.",
    score=_highest,
    for_each_group=True,
    needs="a label in the first column of `groups` that is large enough to show in public",
)
