"""Shows a ranking: on the terminal, in ranking.csv and in ranking.html."""

import math
from collections.abc import Sequence
from pathlib import Path

from asr_scoring.interface import InputError, Kind, first_few, number, write_page, write_table

from ..display import one_line, print_table
from . import TEMPLATES, pareto_chart
from .output_folder import Destination
from .ranking import RankedEntry, Ranking

HEADINGS = {"cer": "CER %", "wer": "WER %", "latency_ms": "Latency ms"}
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
_UNAUDITED = (
    "These winners came without a streaming audit: {}. Before you pay, also give `rank` each Track 2 submission's "
    "scoring output, in a folder named after the system."
)


def publish(ranking: Ranking, notes: list[str], out: Path | None, inputs: Sequence[Path]) -> None:
    if out and (out / "ranking.csv").exists() and any(map((out / "ranking.csv").samefile, inputs)):
        raise InputError(f"{out / 'ranking.csv'} is one of the inputs, and would be overwritten. Choose another --out.")
    places = [place for listed in ranking.places.values() for place in listed]
    waived = [place.entry for place in places if place.entry.waived]
    admitted = [place.entry for place in places if place.entry.admitted]
    winners = [place.entry for place in places if place.winner]
    if unaudited := [entry.system for entry in winners if entry.kind.streams and not entry.gap]:
        notes = [*notes, _UNAUDITED.format(first_few(unaudited))]
    page = {"ranking": ranking, "notes": notes, "waived": waived, "admitted": admitted}
    layout = {"measures": _measures, "chart": pareto_chart.lay_out(ranking), "frame": pareto_chart}
    destination = Destination(out, default=Path("runs/ranking"))
    with destination.writing() as staged:
        write_table(staged / "ranking.csv", COLUMNS, (_csv_row(place, ranking) for place in places))
        write_page(staged / "ranking.html", TEMPLATES / "ranking.html", **page, **layout)
    for kind, listed in ranking.places.items():
        header = [kind.title, "Team", "System", *_measures(kind).values(), "Winner"]
        print_table(header, map(_shown_row, listed), left=(0, 1, 2))
    print_table(
        ["Team", "Provisional prize" if ranking.held else "Prize"],
        [(team, f"{share:,}") for team, share in ranking.shares.items()],
    )
    lines = [f"Waived: {entry.system} of {entry.team}" for entry in waived]
    lines += [f"Admitted after the streaming audit: {entry.system} of {entry.team}" for entry in admitted]
    lines += [f"{cause}: {entry.system} of {entry.team}" for entry, cause in ranking.left_out]
    lines += [f"Note: {note}" for note in notes]
    lines += [f"Held: {entry.system} of {entry.team}. {reason}." for entry, reason in ranking.held]
    if ranking.held:
        lines.append("This ranking is provisional. Read each held system's code, then add --admit or --exclude for it.")
    print("\n".join(map(one_line, [*lines, f"Page: {destination.folder / 'ranking.html'}"])))


def _measures(kind: Kind) -> dict[str, str]:
    return {key: HEADINGS[key] for key in kind.columns if key in HEADINGS}


def _shown_row(place: RankedEntry) -> list[object]:
    entry = place.entry
    figures = (number(getattr(entry, key)) for key in _measures(entry.kind))
    return [place.rank, entry.team, entry.system, *figures, "yes" if place.winner else ""]


def _csv_row(place: RankedEntry, ranking: Ranking) -> list[object]:
    entry = place.entry
    figures = (entry.cer, math.inf if entry.kind.runs_code and not entry.kind.streams else entry.latency_ms, entry.wer)
    outcome = (int(place.winner), ranking.shares.get(entry.team, 0), place.rank, int(entry.waived), int(entry.admitted))
    return [entry.team, entry.system, entry.kind.track, *figures, 1, entry.submitted, *outcome]
