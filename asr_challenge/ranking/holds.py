"""Which entries `rank` holds for the organizer: those under some doubt that would change who wins.

docs/benchmarks.md gives the simulated rates of false and missed holds.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median, median_low

from .entry import Entry, Gap
from .frontier import winners_among

# The streamed utterances may be harder than the rest for every system. So a gap in the streaming audit must be far
# beyond chance, and also far beyond the other teams' gaps.
# In standard errors.
BEYOND_CHANCE = 3.5
BEYOND_THE_OTHERS = 3.0
_LEAST_SHARED_WORDS = 10


def with_doubts(entry: Entry, everyone: Sequence[Entry]) -> Entry:
    """Adds those that come from the other entries. `everyone` has the excluded too, so a decision holds nobody new."""
    doubts = (*entry.doubts, *_from_the_audit(entry, everyone), *_from_its_words(entry, everyone))
    return replace(entry, doubts=doubts, guessing=entry.guessing if entry.kind.latency == "latency_ms" else "")


def held_among(rivals: Sequence[Entry]) -> list[tuple[Entry, str]]:
    """The rivals are of one track. Each doubted one is set against those that need no decision."""
    trusted = [_as_the_slowest(entry) if entry.guessing else entry for entry in rivals if not entry.doubts]
    winners, held = _names(winners_among(trusted)), []
    for entry in (each for each in rivals if each.doubts or each.guessing):
        others = [each for each in trusted if _names([each]) != _names([entry])]
        if _names(winners_among([*others, entry])) != winners:
            held.append((entry, ". ".join(filter(None, (*entry.doubts, entry.guessing)))))
    return held


def _as_the_slowest(entry: Entry) -> Entry:
    return replace(entry, figures={**entry.figures, "latency_ms": math.inf})


def _names(entries: Sequence[Entry]) -> set[tuple[str, str]]:
    return {(entry.team, entry.system) for entry in entries}


def _from_its_words(entry: Entry, everyone: Sequence[Entry]) -> Iterator[str]:
    """Word latency times only the words that a system has right, and it can choose those."""
    if entry.kind.latency != "word_latency_ms" or not entry.evidence:
        return
    loss, latency = entry.point
    for other in everyone:
        if not (other.kind == entry.kind and other.scored and other.eligible and other.evidence):
            continue
        if other.point[0] <= loss and other.point[1] > latency + entry.kind.tie_ms:
            pairs = zip(entry.evidence["word_delays_ms"], other.evidence["word_delays_ms"], strict=False)
            shared = [(own, theirs) for own, theirs in pairs if own is not None and theirs is not None]
            if len(shared) >= _LEAST_SHARED_WORDS:
                own, theirs = map(fmean, zip(*shared, strict=True))
                if theirs <= own + entry.kind.tie_ms:
                    yield (
                        f"It is faster than {other.system} only by missing the slow words: on the {len(shared):,} "
                        f"words that both have right it takes {own:,.0f} ms, and {other.system} {theirs:,.0f} ms"
                    )
                    return


def _from_the_audit(entry: Entry, everyone: Sequence[Entry]) -> Iterator[str]:
    if not entry.gap or not is_suspect(entry.gap, usual=None):
        return
    usual = usual_gap(entry.team, [(each.team, each.gap) for each in everyone if each.gap])
    if is_suspect(entry.gap, usual):
        others = "no other team has an audit" if usual is None else f"the other teams' gap is {usual:z.1f}"
        yield (
            f"Its CER is {entry.gap.points:.1f} points worse on the streamed utterances than on the rest "
            f"(standard error {entry.gap.standard_error:.1f}; {others})"
        )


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
