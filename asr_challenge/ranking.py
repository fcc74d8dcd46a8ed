"""Who wins: the order of each track, the Track 2 frontier, and the shares of the prize."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Decimal
from typing import Literal

from asr_scoring.errors import InputError, first_few, quoted

Track = Literal["1", "2", "transcripts"]
Interval = tuple[float, float]

DECIMALS = 10  # Codabench's, so that a run folder and its export rank alike.
REQUIRED: dict[Track, tuple[str, ...]] = {"1": ("cer",), "2": ("cer", "latency_ms"), "transcripts": ("wer",)}
WAIVABLE = "inconsistent_passes"


@dataclass(frozen=True)
class Entry:
    """A system's result. Of two entries, the one with the lower `order` was submitted earlier."""

    team: str
    system: str
    track: Track
    cer: float | None = None
    wer: float | None = None
    latency_ms: float | None = None
    eligible: bool = True
    submitted: str = ""
    order: float = 0
    cer_interval: Interval | None = None
    broken_rules: tuple[str, ...] = ()
    waived: bool = False

    @property
    def scored(self) -> bool:
        return all(getattr(self, measure) is not None for measure in REQUIRED[self.track])

    @property
    def point(self) -> tuple[float, float]:
        return _exact(self.cer), _exact(self.latency_ms)


@dataclass(frozen=True)
class Place:
    rank: int
    entry: Entry
    winner: bool


@dataclass(frozen=True)
class Ranking:
    places: dict[Track, list[Place]]
    left_out: list[tuple[Entry, str]]
    prize: Decimal
    shares: dict[str, Decimal]


def _exact(value: float | None) -> float:
    return math.inf if value is None else round(value, DECIMALS)


def parse_prize(written: str) -> Decimal:
    if not re.fullmatch(r"(\d{1,12}|[1-9]\d{0,2}(,\d{3}){1,3})(\.\d\d?)?", written):
        raise InputError(f"--prize takes an amount such as 10000 or 2500.50, not {quoted(written)}.")
    return Decimal(written.replace(",", ""))


def frontier(points: Sequence[tuple[float, float]]) -> set[tuple[float, float]]:
    """The points that no other is at least as good as on both measures, and better than on one."""
    found, least = set(), math.inf
    for cer, latency in sorted(points):
        if latency < least:
            found.add((cer, latency))
            least = latency
    return found


def rank(entries: Sequence[Entry], waivers: Sequence[str], prize: Decimal) -> Ranking:
    if {entry.track == "transcripts" for entry in entries if entry.scored} == {True, False}:
        raise InputError("A transcripts board cannot be ranked together with the tracks. Rank each on its own.")
    waived = [_waived(entries, name) for name in waivers]
    entries = [replace(entry, eligible=True, waived=True) if entry in waived else entry for entry in entries]
    admitted = [entry for entry in entries if entry.scored and entry.eligible]
    left_out = [
        (entry, "Rejected" if entry.scored else "Not scored")
        for entry in entries
        if not (entry.scored and entry.eligible)
    ]
    if not admitted:
        raise InputError(f"There is nothing to rank: all {len(entries)} entries are rejected or not scored.")
    tracks: tuple[Track, ...] = ("2", "1", "transcripts")
    places = {
        track: _places(rivals) for track in tracks if (rivals := [entry for entry in admitted if entry.track == track])
    }
    teams = dict.fromkeys(place.entry.team for listed in places.values() for place in listed if place.winner)
    share = (prize / len(teams)).quantize(Decimal("0.01"), ROUND_DOWN)
    return Ranking(places, left_out, prize, dict.fromkeys(teams, share))


def _places(rivals: list[Entry]) -> list[Place]:
    if rivals[0].track == "2":
        best = frontier([entry.point for entry in rivals])
        rivals = sorted(
            rivals, key=lambda entry: (entry.point not in best, entry.point, _exact(entry.wer), entry.order)
        )
        return [Place(number, entry, entry.point in best) for number, entry in enumerate(rivals, 1)]
    by_cer = rivals[0].track == "1"
    rivals = sorted(rivals, key=lambda entry: (_exact(entry.cer) if by_cer else 0, _exact(entry.wer), entry.order))
    return [Place(number, entry, number == 1) for number, entry in enumerate(rivals, 1)]


def _waived(entries: Sequence[Entry], name: str) -> Entry:
    rejected = [entry for entry in entries if entry.scored and not entry.eligible]
    named = [entry for entry in rejected if name in (entry.system, f"{entry.team}/{entry.system}")]
    if len(named) > 1:
        raise InputError(f"--waive {quoted(name)} fits several teams' systems. Write it as TEAM/SYSTEM.")
    if not named:
        choices = first_few(entry.system for entry in rejected) or "none"
        raise InputError(f"--waive {quoted(name)} names no rejected system. The rejected ones are: {choices}.")
    if others := sorted(set(named[0].broken_rules) - {WAIVABLE}):
        raise InputError(f"{quoted(name)} also broke {first_few(others)}. Only {WAIVABLE} can be waived.")
    return named[0]
