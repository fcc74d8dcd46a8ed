"""Groups of utterances, and paired tests over their speakers."""

from ..measures.groups import group, large_groups
from ..measures.intervals import (
    BETWEEN_RUNS_MS,
    Array,
    Difference,
    Units,
    holm,
    mean_difference,
    number_units,
    paired,
    paired_latency,
)
