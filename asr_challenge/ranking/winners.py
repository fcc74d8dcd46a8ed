"""Who wins: the order of each track, the Track 2 frontier, and the shares of the prize."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_DOWN, Decimal
from pathlib import Path
from typing import NamedTuple

from asr_scoring.interface.messages import InputError, first_few, quoted
from asr_scoring.interface.reading import to_nfc
from asr_scoring.interface.settings import ERROR_RATES, KINDS, METRICS, RULES, Kind

from ..store.provenance import ORGANIZERS_OWN
from .holds import Gap, is_suspect, usual_gap

Interval = tuple[float, float]

BY_SPLIT = "split"  # In place of a group column.
DECIMALS = 10  # Codabench's, so that a run folder and its export rank alike.
WAIVABLE = {rule.name for rule in RULES if rule.may_be_waived}
# The whole part and the decimals. `5.000` is none of these, since it is five thousand to some and five to others.
_AMOUNTS = (
    r"(\d{1,12})([.,]\d\d?)?",
    r"([1-9]\d{0,2}(?:,\d{3}){1,3}|[1-9]\d?(?:,\d\d){1,4},\d{3})(\.\d\d?)?",
    r"([1-9]\d{0,2}(?:[ ']\d{3}){1,3})([.,]\d\d?)?",
    r"([1-9]\d{0,2}(?:\.\d{3}){2,3})(,\d\d?)?",
)


class GroupRates(NamedTuple):
    column: str
    label: str
    rates: Mapping[str, float | None]


@dataclass(frozen=True)
class Entry:
    """A system's result. Of two entries, the one with the lower `order` was submitted earlier."""

    team: str
    system: str
    kind: Kind
    figures: Mapping[str, float] = field(hash=False)  # By metric, and the latency. Only those that are known.
    eligible: bool = True
    submitted: str = ""
    order: float = 0
    intervals: Mapping[str, Interval] = field(default_factory=dict, hash=False)
    broken_rules: tuple[str, ...] = ()
    waived: bool = False
    disturbed: bool = False
    gap: Gap | None = None  # None if no streaming audit came with it.
    admitted: bool = False
    estimate: bool = False
    is_sample: bool = False
    groups: Sequence[GroupRates] = field(default=(), hash=False)
    folder: Path | None = None  # If it came with a run folder.
    organization: str = ""  # The team for which it was entered on Codabench.
    set_aside: str = ""  # Why `fetch` found that it does not compete.

    @property
    def scored(self) -> bool:
        return all(key in self.figures for key in self.kind.decided_by)

    @property
    def losses(self) -> list[float]:
        """Its metrics in the order in which they decide, each turned so that lower is better."""
        known = {name: METRICS[name].loss(self.figures[name]) for name in self.kind.rates if name in self.figures}
        return [_exact(known.get(name)) for name in self.kind.rates]

    @property
    def point(self) -> tuple[float, float]:
        """The first of those, and the latency."""
        return self.losses[0], _exact(self.figures.get("latency_ms"))

    @property
    def interval(self) -> Interval | None:
        """That of the metric that ranks."""
        return self.intervals.get(self.kind.rates[0])

    @property
    def by_split(self) -> dict[str, float | None]:
        """The metric that ranks, on each of the splits whose mean it is."""
        return {each.label: each.rates.get(self.kind.rates[0]) for each in self.groups if each.column == BY_SPLIT}

    @property
    def beats_silence(self) -> bool:
        """Where only what is found counts, a list of all words would do well too, so the errors count as well."""
        metric = self.kind.primary
        is_padding = metric.higher_is_better and self.figures["cer"] >= 100
        return self.losses[0] < metric.loss(metric.of_silence) and not is_padding


@dataclass(frozen=True)
class RankedEntry:
    rank: int
    entry: Entry
    winner: bool


@dataclass(frozen=True)
class Ranking:
    places: dict[Kind, list[RankedEntry]]
    left_out: list[tuple[Entry, str]]
    prize: Decimal | None
    shares: dict[str, Decimal | None]  # Each winning team's amount, if there is a prize. All have an equal share.
    held: list[tuple[Entry, str]]  # With the reason. Until each is admitted or excluded, the ranking is provisional.
    currency: str = ""
    awaited: Sequence[str] = ()  # Runs that have yet to be made.

    @property
    def is_provisional(self) -> bool:
        return bool(self.held or self.awaited)

    def winners_of(self, team: str) -> list[Entry]:
        places = (place for listed in self.places.values() for place in listed)
        return [place.entry for place in places if place.winner and place.entry.team == team]


def heading_of(key: str) -> str:
    return METRICS[key].heading if key in METRICS else "Latency ms"


def other_metrics(entries: Iterable[Entry]) -> list[str]:
    """Those that a table has columns for, after the usual ones."""
    return list(dict.fromkeys(name for entry in entries for name in entry.kind.rates if name not in ERROR_RATES))


def _exact(value: float | None) -> float:
    return math.inf if value is None else round(value, DECIMALS)


def parse_prize(written: str) -> tuple[Decimal, str]:
    """The amount, and the currency if one stands before or after it."""
    currency = r"([A-Z]{3}|[A-Z]{0,2}[$€£¥₹₩₫])?"
    if found := re.fullmatch(rf"{currency} ?(\d[\d.,' ]*?) ?{currency}", " ".join(written.split())):
        for pattern in _AMOUNTS:
            if (amount := re.fullmatch(pattern, found[2], re.ASCII)) and not (found[1] and found[3]):
                whole, decimals = re.sub(r"\D", "", amount[1]), (amount[2] or "").replace(",", ".")
                return Decimal(whole + decimals), found[1] or found[3] or ""
    raise InputError(
        f"The prize {quoted(written)} is not an amount that can be shared. Write it as 10000, 2500.50 or 'EUR 5,000'."
    )


def frontier(points: Sequence[tuple[float, float]]) -> set[tuple[float, float]]:
    """The points that no other is at least as good as on both measures, and better than on one."""
    found, least = set(), math.inf
    for rate, latency in sorted(points):
        if latency < least:
            found.add((rate, latency))
            least = latency
    return found


def rank(
    entries: Sequence[Entry],
    waivers: Sequence[str],
    prize: Decimal | None,
    admissions: Sequence[str] = (),
    exclusions: Sequence[str] = (),
    max_cer: float | None = None,
) -> Ranking:
    kinds = list(dict.fromkeys(entry.kind for entry in entries if entry.scored))
    if len(kinds) > 1 and (alone := [kind.name for kind in kinds if not kind.shares_prize]):
        raise InputError(f"A {alone[0]} board shares no prize with the other boards. Rank each on its own.")
    for entry in entries:
        if entry.scored and "cer" not in entry.figures and (max_cer or entry.kind.primary.higher_is_better):
            raise InputError(
                f"{quoted(entry.system)} has no CER, and a system whose CER is too high cannot win. Add a column cer, "
                "or rank the folders that `asr-challenge fetch` writes."
            )
    waived = [_waived(entries, name) for name in waivers]
    entries = [replace(entry, eligible=True, waived=True) if entry in waived else entry for entry in entries]
    aside = [entry for entry in entries if entry.set_aside]
    let_in = [entry for entry in aside if any(_goes_by(entry, name) for name in admissions)]
    # One admission settles one matter, so an entry that is also held needs a second.
    admissions = list(admissions)
    for entry in let_in:
        admissions.remove(next(name for name in admissions if _goes_by(entry, name)))
    if all(entry.set_aside or not entry.scored for entry in entries):  # As in a rehearsal.
        entries = [
            replace(entry, set_aside="") if entry.set_aside == ORGANIZERS_OWN and entry not in let_in else entry
            for entry in entries
        ]
    entries = [replace(entry, set_aside="", admitted=True) if entry in let_in else entry for entry in entries]
    excluded = [_named(entries, name, "--exclude", "listed") for name in exclusions]
    causes = [(entry, "Excluded" if entry in excluded else why_left_out(entry, max_cer)) for entry in entries]
    left_out = [(entry, cause) for entry, cause in causes if cause]
    competing = [entry for entry, cause in causes if not cause]
    if not competing:
        found = ", ".join(f"{count} {cause.lower()}" for cause, count in Counter(dict(left_out).values()).items())
        raise InputError(f"There is nothing to rank. Of the {len(entries)} entries: {found}.")
    # Excluded entries stay in this comparison, so that one decision cannot change who else is held.
    gaps = [(entry.team, entry.gap) for entry in entries if entry.gap]
    suspects = {entry: reason for entry in competing if (reason := _suspicion(entry, gaps))}
    cleared = [_named(list(suspects), name, "--admit", "held") for name in admissions]
    held = [(entry, reason) for entry, reason in suspects.items() if entry not in cleared]
    admitted = [
        replace(entry, admitted=entry.admitted or entry in cleared) for entry in competing if entry not in dict(held)
    ]
    in_order = sorted({entry.kind for entry in admitted}, key=lambda kind: list(KINDS).index(kind.name))
    places = {kind: in_order_of_rank([entry for entry in admitted if entry.kind == kind]) for kind in in_order}
    teams = dict.fromkeys(place.entry.team for listed in places.values() for place in listed if place.winner)
    share = None if prize is None else (prize / max(1, len(teams))).quantize(Decimal("0.01"), ROUND_DOWN)
    return Ranking(places, left_out, prize, dict.fromkeys(teams, share), held)


def why_left_out(entry: Entry, max_cer: float | None = None) -> str:
    """Empty for an entry that competes."""
    if entry.set_aside:
        return entry.set_aside
    if entry.estimate:
        return "An estimate from a quick run"
    if entry.is_sample:
        return "Run on only part of the data"
    if not entry.scored:
        return "Without latency" if entry.kind.rates[0] in entry.figures and entry.folder else "Not scored"
    if not entry.eligible:
        return "Rejected"
    if entry.disturbed:
        return "Disturbed by a busy machine"
    if max_cer and _exact(entry.figures["cer"]) > max_cer:
        return f"Above the max_cer of {max_cer:g}"
    return ""


def _suspicion(entry: Entry, gaps: Sequence[tuple[str, Gap]]) -> str:
    """Why the entry is held, or nothing."""
    usual = usual_gap(entry.team, gaps)
    if not entry.gap or not is_suspect(entry.gap, usual):
        return ""
    others = "no other team has an audit" if usual is None else f"the other teams' gap is {usual:z.1f}"
    return (
        f"Its CER is {entry.gap.points:.1f} points worse on the streamed utterances than on the rest "
        f"(standard error {entry.gap.standard_error:.1f}; {others})"
    )


def in_order_of_rank(rivals: list[Entry]) -> list[RankedEntry]:
    """The rivals are of one track, and all compete."""
    kind = rivals[0].kind
    if kind.streams:
        best = frontier([entry.point for entry in rivals if entry.beats_silence])
        winners = {entry for entry in rivals if entry.beats_silence and entry.point in best}
        rivals = sorted(rivals, key=lambda entry: (entry not in winners, entry.point, entry.losses, entry.order))
        return [RankedEntry(number, entry, entry in winners) for number, entry in enumerate(rivals, 1)]
    rivals = sorted(rivals, key=lambda entry: (not entry.beats_silence, entry.losses, entry.order))
    has_winner = rivals[0].beats_silence
    return [RankedEntry(number, entry, has_winner and number == 1) for number, entry in enumerate(rivals, 1)]


def _goes_by(entry: Entry, name: str) -> bool:
    return to_nfc(name) in (entry.system, to_nfc(f"{entry.team}/{entry.system}"))


def _named(entries: Sequence[Entry], name: str, flag: str, kind: str) -> Entry:
    named = [entry for entry in entries if _goes_by(entry, name)]
    if len(named) > 1:
        raise InputError(f"{flag} {quoted(name)} fits several teams' systems. Write it as TEAM/SYSTEM.")
    if not named:
        choices = first_few(entry.system for entry in entries) or "none"
        raise InputError(f"{flag} {quoted(name)} names no {kind} system. The {kind} ones are: {choices}.")
    return named[0]


def _waived(entries: Sequence[Entry], name: str) -> Entry:
    entry = _named([entry for entry in entries if entry.scored and not entry.eligible], name, "--waive", "rejected")
    if others := sorted(set(entry.broken_rules) - WAIVABLE):
        raise InputError(f"{quoted(name)} also broke {first_few(others)}. Only {' or '.join(WAIVABLE)} can be waived.")
    return entry
