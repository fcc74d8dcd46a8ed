"""Which entries `rank` holds for the organizer: those far worse on the streamed utterances than on the rest.

The streamed utterances may be harder than the rest for every system. So a gap must be far beyond chance, and also far
beyond the other teams' gaps. docs/benchmarks.md gives the simulated rates of false and missed holds.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median, median_low
from typing import NamedTuple

# In standard errors.
BEYOND_CHANCE = 3.5
BEYOND_THE_OTHERS = 3.0


class Gap(NamedTuple):
    """From a run's streaming audit, in points of CER."""

    points: float
    standard_error: float


def usual_gap(team: str, gaps: Sequence[tuple[str, Gap]]) -> float | None:
    """That of the other teams. Each counts once, or a team could make its own gap usual by entering many systems."""
    by_team = defaultdict(list)
    for other, gap in gaps:
        if other != team:
            by_team[other].append(gap.points)
    return median_low(map(median, by_team.values())) if by_team else None


def is_suspect(gap: Gap, usual: float | None) -> bool:
    # Rounded, since a system with one error rate throughout has a gap and a standard error of nearly zero.
    if round(gap.points, 6) <= BEYOND_CHANCE * gap.standard_error:
        return False
    return usual is None or gap.points - usual > BEYOND_THE_OTHERS * gap.standard_error
