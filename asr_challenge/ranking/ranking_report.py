"""Shows a ranking: on the terminal, in ranking.csv and in ranking.html."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, number
from asr_scoring.interface.reading import read_own_table
from asr_scoring.interface.results import write_page, write_table

from ..display import one_line, print_table
from ..store.output_folder import Destination
from . import TEMPLATES, charts
from .entry import Entry, heading_of, measures_of, other_metrics
from .frontier import RankedEntry
from .paper_table import write_paper_table
from .reasons import reason_for
from .winners import Ranking

MISMATCHES = "mismatches.csv"
COLUMNS = (
    "team",
    "system",
    "track",
    "cer",
    "latency_ms",
    "wer",
    "eligible",
    "submitted",
    "winner",
    "prize",
    "rank",
    "waived",
    "admitted",
)
_UNCHECKED = (
    "These winners came without what the holds are judged by: {}. Before you pay, rank the folders that "
    "`asr-challenge fetch` writes, and `rescore` any that an earlier release scored."
)
_LEGEND = ("Winner", "Another entry", "")


def publish(ranking: Ranking, notes: list[str], out: Path | None, inputs: Sequence[Path], competition: str) -> None:
    if out and (out / "ranking.csv").exists() and any(map((out / "ranking.csv").samefile, inputs)):
        raise InputError(f"{out / 'ranking.csv'} is one of the inputs, and would be overwritten. Choose another --out.")
    places = [place for listed in ranking.places.values() for place in listed]
    waived = [place.entry for place in places if place.entry.waived]
    admitted = [place.entry for place in places if place.entry.admitted]
    winners = [place.entry for place in places if place.winner]
    if unchecked := [entry.system for entry in winners if not entry.evidence]:
        notes = [*notes, _UNCHECKED.format(first_few(unchecked))]
    page = {"ranking": ranking, "notes": notes, "waived": waived, "admitted": admitted}
    drawn = {kind: charts.chart_of(kind, listed, _label, _LEGEND) for kind, listed in ranking.places.items()}
    layout = {
        "heading_of": heading_of,
        "sets_of": _sets_of,
        "reason_for": reason_for,
        "about": {
            "Competition": competition or " and ".join(kind.title for kind in ranking.places),
            "Phase": ", ".join(dict.fromkeys(entry.phase for entry in ranking.entries if entry.phase)),
            "Data": ", ".join(dict.fromkeys(split for entry in ranking.entries for split in entry.ranked_on)),
            "Entries": f"{len(ranking.entries) + len(ranking.left_out):,}",
        },
        "measures_of": measures_of,
        "charts": {kind: charts.for_a_page(chart) for kind, chart in drawn.items()},
    }
    destination = Destination(out, default=Path("runs/ranking"))
    mismatches = _mismatches(
        [*(entry for entry, _ in ranking.left_out + ranking.held), *(each.entry for each in places)]
    )
    with destination.writing(outdated=[MISMATCHES, "ranking*.svg", "ranking*.pdf"]) as staged:
        if mismatches:
            write_table(staged / MISMATCHES, ("team", "system", "split", "id", "pass1", "pass2"), mismatches)
        prizes = [(team, share, ranking.currency, _systems(ranking, team)) for team, share in ranking.shares.items()]
        rows = [(*row, round(1 / len(prizes), 6)) for row in prizes]
        write_table(staged / "prizes.csv", ("team", "prize", "currency", "systems", "share"), rows)
        others = other_metrics(place.entry for place in places)
        table = ([*_csv_row(place, ranking), *map(place.entry.figures.get, others), place.stays] for place in places)
        write_table(staged / "ranking.csv", (*COLUMNS, *others, "stays"), table)
        write_page(staged / "ranking.html", TEMPLATES / "ranking.html", **page, **layout)
        write_paper_table(ranking, staged)
        for kind, chart in drawn.items():
            title = f"Provisional: {kind.title}" if ranking.may_change else kind.title
            charts.write_for_a_paper(chart, title, staged / f"ranking-{kind.name}")
    for kind, listed in ranking.places.items():
        sets, keys = _sets_of(listed), measures_of([place.entry for place in listed])
        header = [kind.title, "Team", "System", *map(heading_of, keys), *sets.values(), "Winner"]
        print_table(header, (_shown_row(place, keys, sets) for place in listed), left=(0, 1, 2, len(header) - 1))
    heading = "Share" if ranking.prize is None else "Prize"
    if prizes:
        print_table(
            ["Team", "Winning systems", f"Provisional {heading.lower()}" if ranking.may_change else heading],
            [
                (team, systems, f"1/{len(prizes)}" if share is None else f"{currency} {share:,}".strip())
                for team, share, currency, systems in prizes
            ],
            left=(0, 1),
        )
    lines = (
        [f"Left over, since shares are rounded down: {ranking.currency} {ranking.remainder}"]
        if ranking.remainder
        else []
    )
    lines += [f"Waived: {entry.system} of {entry.team}" for entry in waived]
    lines += [f"Admitted: {entry.system} of {entry.team}" for entry in admitted]
    for entry, cause in ranking.left_out:
        rules = f", by the rule {', '.join(dict.fromkeys(entry.broken_rules))}" if entry.broken_rules else ""
        lines.append(f"{cause}: {entry.system} of {entry.team}{rules}")
    if mismatches:
        lines.append(
            f"Where the two passes differ is in {destination.folder / MISMATCHES}, which is private. If you judge a "
            "system's differences harmless, add --waive for it."
        )
    lines += [f"Note: {note}" for note in notes]
    lines += [f"Held: {entry.system} of {entry.team}. {reason}." for entry, reason in ranking.held]
    if ranking.held:
        lines.append("This ranking is provisional. Read each held system's code, then add --admit or --exclude for it.")
    if ranking.awaited:
        lines.append(
            f"This ranking is provisional, since {first_few(ranking.awaited)} has no result yet. "
            "`asr-challenge status` says why. Fetch again, or rank without one by --exclude."
        )
    print("\n".join(map(one_line, [*lines, f"Page: {destination.folder / 'ranking.html'}"])))


def _label(entry: Entry) -> str:
    return entry.system if entry.system.startswith(entry.team) else f"{entry.system} ({entry.team})"


def _systems(ranking: Ranking, team: str) -> str:
    return "; ".join(entry.system for entry in ranking.winners_of(team))


def _mismatches(entries: Sequence[Entry]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for entry in entries:
        for path in sorted(entry.folder.glob("[!.]*.mismatches.csv")) if entry.folder and not entry.set_aside else ():
            split = path.name.removesuffix(".mismatches.csv")
            for row in read_own_table(path, ["id", "pass1", "pass2"]):
                rows.append((entry.team, entry.system, split, row.cells["id"], row.cells["pass1"], row.cells["pass2"]))
    return rows


def _sets_of(places: Sequence[RankedEntry]) -> dict[str, str]:
    """The splits whose mean ranks, each with its heading."""
    title = places[0].entry.kind.primary.title
    return {split: f"{title} on {split}" for place in places for split in place.entry.by_split}


def _shown_row(place: RankedEntry, keys: Iterable[str], sets: Iterable[str]) -> list[object]:
    entry = place.entry
    figures = [*map(entry.figures.get, keys), *map(entry.by_split.get, sets)]
    firmness = "" if place.stays is None else f", and in {place.stays:.0%} of resamples"
    return [place.rank, entry.team, entry.system, *map(number, figures), f"yes{firmness}" if place.winner else ""]


def _csv_row(place: RankedEntry, ranking: Ranking) -> list[object]:
    entry = place.entry
    latency = math.inf if entry.kind.runs_code and not entry.kind.streams else entry.figures.get("latency_ms")
    figures = (entry.figures.get("cer"), latency, entry.figures.get("wer"))
    outcome = (
        int(place.winner),
        ranking.shares.get(entry.team, None if ranking.prize is None else 0),
        place.rank,
        int(entry.waived),
        int(entry.admitted),
    )
    return [entry.team, entry.system, entry.kind.track, *figures, 1, entry.submitted, *outcome]
