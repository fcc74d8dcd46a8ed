"""Who competes, what the organizer has decided, and the shares of the prize."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Decimal

from asr_scoring.interface.messages import InputError, first_few, quoted
from asr_scoring.interface.reading import to_nfc
from asr_scoring.interface.settings import KINDS, RULES, Kind

from ..store.provenance import ORGANIZERS_OWN
from .entry import Entry, exact
from .frontier import RankedEntry, in_order_of_rank
from .holds import held_among, with_doubts

WAIVABLE = {rule.name for rule in RULES if rule.may_be_waived}
# The whole part and the decimals. `5.000` is none of these, since it is five thousand to some and five to others.
_AMOUNTS = (
    r"(\d{1,12})([.,]\d\d?)?",
    r"([1-9]\d{0,2}(?:,\d{3}){1,3}|[1-9]\d?(?:,\d\d){1,4},\d{3})(\.\d\d?)?",
    r"([1-9]\d{0,2}(?:[ ']\d{3}){1,3})([.,]\d\d?)?",
    r"([1-9]\d{0,2}(?:\.\d{3}){2,3})(,\d\d?)?",
)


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

    @property
    def entries(self) -> list[Entry]:
        """Those that are ranked or held."""
        return [place.entry for listed in self.places.values() for place in listed] + [entry for entry, _ in self.held]

    @property
    def early_phase(self) -> str:
        """The name of the runs' phase, if that is not the competition's last."""
        return next((each.phase for each in self.entries if each.phase and not each.is_of_the_last_phase), "")

    @property
    def may_change(self) -> bool:
        return self.is_provisional or bool(self.early_phase)

    @property
    def title(self) -> str:
        """Only fetched runs say which phase they are of."""
        if self.may_change:
            return "Provisional ranking"
        return "Final ranking" if all(entry.is_of_the_last_phase for entry in self.entries) else "Ranking"

    @property
    def remainder(self) -> Decimal:
        """What is left of the prize, since the shares are rounded down."""
        return self.prize - sum(filter(None, self.shares.values())) if self.prize and self.shares else Decimal(0)

    def winners_of(self, team: str) -> list[Entry]:
        places = (place for listed in self.places.values() for place in listed)
        return [place.entry for place in places if place.winner and place.entry.team == team]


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
    competing = [with_doubts(entry, entries) for entry in competing]
    doubted = [entry for entry in competing if entry.doubts or entry.guessing]
    cleared = [_named(doubted, name, "--admit", "held") for name in admissions]
    competing = [
        replace(each, admitted=True, doubts=(), guessing="") if each in cleared else each for each in competing
    ]
    in_order = sorted({entry.kind for entry in competing}, key=lambda kind: list(KINDS).index(kind.name))
    held = [each for kind in in_order for each in held_among([entry for entry in competing if entry.kind == kind])]
    waiting = {entry for entry, _ in held}
    tracks = {kind: [each for each in competing if each.kind == kind and each not in waiting] for kind in in_order}
    places = {kind: in_order_of_rank(rivals) for kind, rivals in tracks.items() if rivals}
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
    if max_cer and exact(entry.figures["cer"]) > max_cer:
        return f"Above the max_cer of {max_cer:g}"
    return ""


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
