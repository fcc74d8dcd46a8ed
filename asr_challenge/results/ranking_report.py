"""Shows a ranking: on the terminal, in ranking.csv and in ranking.html."""

import math
from collections.abc import Sequence
from pathlib import Path

from asr_scoring.errors import InputError, first_few
from asr_scoring.pages import number, write_page
from asr_scoring.tables import write_table

from . import assets, pareto_chart
from .display import plain, print_table
from .output_folder import Destination
from .ranking import Place, Ranking

TITLES = {"2": "Track 2", "1": "Track 1", "transcripts": "Transcripts"}
MEASURES = {
    "2": {"cer": "CER %", "wer": "WER %", "latency_ms": "Latency ms"},
    "1": {"cer": "CER %", "wer": "WER %"},
    "transcripts": {"wer": "WER %"},
}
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
    if out and (out / "ranking.csv").resolve() in map(Path.resolve, inputs):
        raise InputError(f"{out / 'ranking.csv'} is one of the inputs, and would be overwritten. Choose another --out.")
    places = [place for listed in ranking.places.values() for place in listed]
    waived = [place.entry for place in places if place.entry.waived]
    admitted = [place.entry for place in places if place.entry.admitted]
    if unaudited := [
        place.entry.system for place in ranking.places.get("2", []) if place.winner and not place.entry.gap
    ]:
        notes = [*notes, _UNAUDITED.format(first_few(unaudited))]
    page = {"ranking": ranking, "notes": notes, "waived": waived, "admitted": admitted}
    layout = {"titles": TITLES, "measures": MEASURES, "chart": pareto_chart.lay_out(ranking), "frame": pareto_chart}
    destination = Destination(out, default=Path("runs/ranking"))
    with destination.writing() as staged:
        write_table(staged / "ranking.csv", COLUMNS, (_csv_row(place, ranking) for place in places))
        write_page(staged / "ranking.html", assets.TEMPLATES / "ranking.html", **page, **layout)
    for track, listed in ranking.places.items():
        header = [TITLES[track], "Team", "System", *MEASURES[track].values(), "Winner"]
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
    print(plain("\n".join([*lines, f"Page: {destination.folder / 'ranking.html'}"])))


def _shown_row(place: Place) -> list[object]:
    entry = place.entry
    figures = (number(getattr(entry, key)) for key in MEASURES[entry.track])
    return [place.rank, entry.team, entry.system, *figures, "yes" if place.winner else ""]


def _csv_row(place: Place, ranking: Ranking) -> list[object]:
    entry = place.entry
    figures = (entry.cer, math.inf if entry.track == "1" else entry.latency_ms, entry.wer)
    outcome = (int(place.winner), ranking.shares.get(entry.team, 0), place.rank, int(entry.waived), int(entry.admitted))
    return [entry.team, entry.system, entry.track, *figures, 1, entry.submitted, *outcome]
