"""The results by system and group, for the challenge's paper. Groups are those that a run's public page shows."""

import re
from collections.abc import Sequence
from pathlib import Path

from asr_scoring.interface.results import write_table

from ..display import one_line
from .entry import Entry, heading_of, other_metrics
from .frontier import RankedEntry
from .winners import Ranking

OUTPUTS = ("by_group.csv", "by_group.tex")
_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # At the start of a row, LaTeX would take them for options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}
_ROWS_A_TABLE = 40  # A page holds no more.


def write_paper_table(ranking: Ranking, folder: Path) -> None:
    places = [place for listed in ranking.places.values() for place in listed]
    keys = ["cer", "wer", "latency_ms", *other_metrics(place.entry for place in places)]
    rows: list[list[object]] = []
    for place in places:
        entry = place.entry
        start = [entry.kind.track, place.rank, entry.team, entry.system]
        rows.append([*start, "", "all", *map(entry.figures.get, keys)])
        rows += ([*start, group.column, group.label, *map(group.rates.get, keys)] for group in entry.groups)
    header = ("track", "rank", "team", "system", "column", "group", *keys)
    write_table(folder / OUTPUTS[0], header, rows)
    tables = [
        _latex(listed[first : first + _ROWS_A_TABLE], listed)
        for listed in ranking.places.values()
        for first in range(0, len(listed), _ROWS_A_TABLE)
    ]
    advice = [r"% It needs \usepackage{booktabs}. Winners are in bold."]
    if not all(map(str.isascii, tables)):
        advice.append("% pdflatex may lack some of these letters. Use lualatex or xelatex, with a font that has them.")
    (folder / OUTPUTS[1]).write_text("\n".join([*advice, *tables]), encoding="utf-8", newline="")


def _latex(places: Sequence[RankedEntry], rivals: Sequence[RankedEntry]) -> str:
    kind = places[0].entry.kind
    rate = kind.rates[0]
    groups = list(dict.fromkeys((group.column, group.label) for place in rivals for group in place.entry.groups))

    def cells(entry: Entry) -> list[str]:
        own = {(group.column, group.label): group.rates.get(rate) for group in entry.groups}
        rates = [entry.figures.get(rate), *map(own.get, groups)]
        latency = [f"${entry.figures[kind.latency]:z.0f}$"] if kind.streams else []
        return [*("--" if value is None else f"{value:.2f}" for value in rates), *latency]

    latency = f"{heading_of(kind.latency).removesuffix(' ms')} (ms)"
    header = ["Team", "System", "All", *(_escaped(label) for _, label in groups), *[latency] * kind.streams]
    rows = [
        [
            rf"\textbf{{{_escaped(name)}}}" if place.winner else _escaped(name)
            for name in (place.entry.team, place.entry.system)
        ]
        + cells(place.entry)
        for place in places
    ]
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{kind.title}: {kind.primary.title} (\%) by system and group.}}",
    ]
    lines += [
        rf"\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
    ]
    lines += [" & ".join(row) + r" \\" for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""])


def _escaped(text: str) -> str:
    return re.sub("|".join(map(re.escape, _ESCAPES)), lambda found: _ESCAPES[found[0]], one_line(text))
