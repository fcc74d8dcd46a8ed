"""Shows a sweep: on the terminal, in sweep.csv and in sweep.html."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr_scoring.interface.messages import in_words, number
from asr_scoring.interface.results import checks_of, write_page, write_table
from asr_scoring.interface.settings import METRICS, STREAM_METRICS, Kind

from ..display import one_line, print_table
from ..store.output_folder import Destination
from ..store.run import StoredRun
from . import TEMPLATES, charts
from .entry import Entry
from .frontier import in_order_of_rank
from .run_entries import entry_of
from .winners import why_left_out

OUTPUTS = ("sweep.csv", "sweep.html")
_TIMES = {
    "latency_ms": "Latency ms",
    "ttft_stable_ms": "TTFT-stable ms",
    "ttlt_ms": "TTLT ms",
    "real_time_factor": "Real-time factor",
    **{name: METRICS[name].heading for name in STREAM_METRICS},
}


def label_of(variables: dict[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in variables.items())


class Point(NamedTuple):
    variables: dict[str, str]
    run: StoredRun

    @property
    def label(self) -> str:
        return label_of(self.variables)

    def figure(self, key: str) -> float | None:
        value: float | None = self.run.metrics["summary"]["figures"].get(key)
        return value


def publish(points: Sequence[Point], kind: Kind, out: Path, about: dict[str, str]) -> None:
    entries = [entry_of(point.run, point.label) for point in points]
    if kind.streams and not any(entry.scored for entry in entries):  # Without onsets there is only accuracy.
        kind = replace(kind, streams=False)
        entries = [replace(entry, kind=kind) for entry in entries]
    # A sweep's points are meant to be estimates, or samples.
    competing = [entry for entry in entries if not why_left_out(replace(entry, estimate=False, is_sample=False))]
    places = in_order_of_rank(competing) if competing else []
    others = [entry for entry in entries if entry.scored and entry not in competing]
    best = {place.entry.system for place in places if place.winner}
    results = [_result(entry, point, entry.system in best, kind) for entry, point in zip(entries, points, strict=True)]
    headings = {name: METRICS[name].heading for name in kind.computed} | _TIMES
    keys = [key for key in headings if any(point.figure(key) is not None for point in points)]
    shown = [[number(point.figure(key), 0 if key.endswith("_ms") else 2) for key in keys] for point in points]
    notes = _notes(points)
    if not best:
        notes.insert(0, _why_none_is_best(results))
    legend = ("On the frontier" if kind.streams else "The best", "Another setting", "Does not compete")
    drawn = [*(place.entry for place in places), *others]
    chart = (
        charts.for_a_page(charts.chart_of(kind, places, lambda entry: entry.system, legend, others)) if drawn else None
    )
    splits = in_words(max((point.run.metrics["summary"]["splits"] for point in points), key=len) or ["no split"])
    with Destination(out, out).writing() as staged:
        header = [*points[0].variables, *headings, "verdict", "frontier", "estimate", "folder"]
        rows = []
        for each in points:
            outcome = (
                each.run.metrics["verdict"],
                int(each.label in best),
                int(each.run.is_estimate),
                each.run.folder.name,
            )
            rows.append([*each.variables.values(), *map(each.figure, headings), *outcome])
        write_table(staged / "sweep.csv", header, rows)
        table = list(zip(points, results, shown, strict=True))
        page = {
            "table": table,
            "headings": [headings[key] for key in keys],
            "notes": notes,
            "kind": kind,
            "best": best,
            "keys": {entry.system: key for key, entry in enumerate(drawn)},
            "splits": splits,
            "about": {**about, "Data": f"{about['Data']}: {splits}"},
        }
        write_page(staged / "sweep.html", TEMPLATES / "sweep.html", chart=chart, **page)
    names = list(points[0].variables)
    print_table(
        [*names, *(headings[key] for key in keys), "Result"],
        ([*point.variables.values(), *cells, result] for point, result, cells in table),
        left=(*range(len(names)), len(names) + len(keys)),
    )
    print("\n".join(map(one_line, [*(f"Note: {note}" for note in notes), f"Page: {out / 'sweep.html'}"])))


def _result(entry: Entry, point: Point, is_best: bool, kind: Kind) -> str:
    if is_best:
        return "on the frontier" if kind.streams else "the best"
    if not point.run.metrics["splits"]:
        return f"failed at stage {point.run.metrics['reasons'][0]['stage']}"
    if entry.broken_rules:
        return f"rejected: {', '.join(dict.fromkeys(entry.broken_rules))}"
    return "disturbed" if entry.disturbed else "" if entry.scored else "no latency"


def _why_none_is_best(results: Sequence[str]) -> str:
    if "disturbed" in results:
        return "The machine was busy while the settings were timed. Give the same command again when it is idle."
    return "Each setting failed, broke a rule, or did no better than silence."


def _notes(points: Sequence[Point]) -> list[str]:
    notes = []
    if any(point.run.is_estimate for point in points):
        notes.append("These latencies are estimates from quick runs. Confirm your choice with a run in real time.")
    for point in points:
        if sample := point.run.metrics["run"].get("sample"):
            notes.append(f"These runs had only part of the data ({sample}). A rule can pass or fail there by chance.")
        if not point.run.metrics["splits"]:
            notes.append(
                f"{point.label}: {point.run.metrics['reasons'][0]['message'].splitlines()[0]} See {point.run.folder}."
            )
        elif not entry_of(point.run, point.label).scored:
            notes += point.run.metrics["notices"]
        notes += (
            f"{point.label} could be held. {each.seen}." for each in checks_of(point.run.metrics) if each.is_suspect
        )
    notes.append("A worker sets no variables, so make the values that you choose the defaults in your code.")
    return list(dict.fromkeys(notes))
