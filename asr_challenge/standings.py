"""Shows a ranking: on the terminal, in ranking.csv and in ranking.html."""

import math
from collections.abc import Sequence
from pathlib import Path

from asr_scoring.errors import InputError
from asr_scoring.pages import number, write_page
from asr_scoring.tables import write_table

from . import assets, pareto_chart
from .display import plain, print_table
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
)


def publish(ranking: Ranking, notes: list[str], out: Path, inputs: Sequence[Path]) -> None:
    if (out / "ranking.csv").resolve() in map(Path.resolve, inputs):
        raise InputError(f"{out / 'ranking.csv'} is one of the inputs, and would be overwritten. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    places = [place for listed in ranking.places.values() for place in listed]
    write_table(out / "ranking.csv", COLUMNS, (_csv_row(place, ranking) for place in places))
    waived = [place.entry for place in places if place.entry.waived]
    page = {"ranking": ranking, "notes": notes, "waived": waived, "titles": TITLES, "measures": MEASURES}
    chart = pareto_chart.lay_out(ranking)
    write_page(out / "ranking.html", assets.TEMPLATES / "ranking.html", **page, chart=chart, frame=pareto_chart)
    for track, listed in ranking.places.items():
        header = [TITLES[track], "Team", "System", *MEASURES[track].values(), "Winner"]
        print_table(header, map(_shown_row, listed), left=(0, 1, 2))
    print_table(["Team", "Prize"], [(team, f"{share:,}") for team, share in ranking.shares.items()])
    lines = [f"Waived: {entry.system} of {entry.team}" for entry in waived]
    lines += [f"{cause}: {entry.system} of {entry.team}" for entry, cause in ranking.left_out]
    print(plain("\n".join([*lines, *(f"Note: {note}" for note in notes), f"Page: {out / 'ranking.html'}"])))


def _shown_row(place: Place) -> list[object]:
    entry = place.entry
    figures = (number(getattr(entry, key)) for key in MEASURES[entry.track])
    return [place.rank, entry.team, entry.system, *figures, "yes" if place.winner else ""]


def _csv_row(place: Place, ranking: Ranking) -> list[object]:
    entry = place.entry
    figures = (entry.cer, math.inf if entry.track == "1" else entry.latency_ms, entry.wer)
    outcome = (int(place.winner), ranking.shares.get(entry.team, 0), place.rank, int(entry.waived))
    return [entry.team, entry.system, entry.track, *figures, 1, entry.submitted, *outcome]
