"""Shows a comparison: on the terminal, in compare.json and in compare.html."""

import json
from collections.abc import Sequence
from pathlib import Path

from asr_scoring.interface.messages import clip, in_words, number, span
from asr_scoring.interface.results import write_page
from asr_scoring.interface.settings import METRICS

from .. import ranking
from ..display import one_line, print_table
from ..ranking import charts
from ..ranking.chart_specs import Chart, Mark
from ..ranking.entry import heading_of
from ..store.output_folder import Destination
from . import TEMPLATES
from .comparison import Contestant
from .conclusions import Json, better_in, latency_in_words, p_value
from .differences import packed_differences

OVERALL = "Overall"
_HEADER = ("Measure", "A", "B", "B - A", "95% interval", "p", "Finding")


def _rows(document: Json, split: Json) -> list[list[str]]:
    columns = [key.removeprefix("by_") for key in split if key.startswith("by_")]
    groups = [
        (f"{column}: {label}" if len(columns) > 1 else label, figures)
        for column in columns
        for label, figures in split[f"by_{column}"].items()
    ]
    return [
        [
            label,
            heading_of(key) + (", estimated" if key.endswith("_ms") and document["estimate"] else ""),
            *(number(found[part]) for part in ("a", "b", "difference")),
            span(found["interval"]),
            p_value(found["p"]),
            found["finding"],
        ]
        for label, figures in [(OVERALL, split["overall"]), *groups]
        for key in document["measures"]
        if (found := figures.get(key))
    ]


def _mean_rows(document: Json) -> list[list[str]]:
    """None unless two runs are ranked on several splits."""
    return _rows(document, {"overall": document["overall"]}) if len(document.get("ranked_on", ())) > 1 else []


def _pair_rows(document: Json) -> tuple[list[str], list[list[str]]]:
    """With more than two runs: the header, and a row for each pair."""
    rate, latency = document["measures"][0], document["pairs"][0]["latency"]
    keys = [rate, *[latency] * any(latency in pair["measures"] for pair in document["pairs"])]
    rows = []
    for pair in document["pairs"]:
        overall, splits = pair["overall"], [pair["splits"][name] for name in pair["ranked_on"]]
        changes = {key: sum(split["changes"][key] for split in splits) for key in ("better", "worse")}
        winners = {key: better_in(pair, key) for key in keys}
        is_tested = all(overall[key]["p"] is not None for key in keys if overall.get(key))
        finding = "No clear difference" if is_tested else "Too little data to say"
        if len(keys) > 1 and all(winners.values()):
            finding = f"{winners[rate]} is better on both" if winners[rate] == winners[latency] else "A trade"
        elif won := next((key for key in keys if winners[key]), None):
            finding = f"{winners[won]} is better in {latency_in_words(won) if won == latency else METRICS[won].title}"
        found = [overall.get(key) or {} for key in keys]
        cells = [cell for each in found for cell in (number(each.get("difference")), p_value(each.get("p")))]
        rows.append([" to ".join(pair["letters"]), finding, *cells, f"{changes['better']:,}", f"{changes['worse']:,}"])
    changes_in = [name for key in keys for name in (f"Change in {heading_of(key)}", "p")]
    return ["From", "Finding", *changes_in, "Utterances better", "Worse"], rows


def show(document: Json) -> None:
    for run in document["runs"]:
        settings = "".join(f" {name}={value}" for name, value in run["variables"].items())
        print(one_line(f"{run['letter']}: {run['folder']}{settings}{' (an estimate)' * run['estimate']}"))
    if "pairs" in document:
        print_table(*_pair_rows(document), left=(0, 1))
    for name, split in document.get("splits", {}).items():
        print_table((name, *_HEADER), _rows(document, split), left=(0, 1, 7))
        changes = split["changes"]
        print(f"Utterances that are better in B: {changes['better']:,}. Worse: {changes['worse']:,}.")
    if mean := _mean_rows(document):
        print_table((in_words(document["ranked_on"]), *_HEADER), mean, left=(0, 1, 7))
    for line in (*(f"Note: {note}" for note in document["notes"]), document["conclusion"]):
        print(one_line(line))


def _chart(document: Json) -> Chart:
    rate = document["measures"][0]
    metric, marks = METRICS[rate], []
    legend = (f"The {metric.best} {metric.title}", "Another run", "")
    for key, run in enumerate(document["runs"]):
        name, interval = f"{run['letter']}: {clip(one_line(run['folder']), 60, keep_end=True)}", run["intervals"][rate]
        tooltip = f"{name}\n{metric.title} {number(run[rate])}% ({span(interval, 1)})"
        standing = legend[run["letter"] != document["best"]]
        marks.append(Mark(key, run["letter"], name, tooltip, run[rate], interval, None, standing))
    return Chart(metric, None, sorted(marks, key=lambda mark: metric.loss(mark.score))[: charts.TOP_SYSTEMS], legend)


def write(document: Json, runs: Sequence[Contestant], out: Path) -> Path:
    tables = {name: _rows(document, split) for name, split in document.get("splits", {}).items()}
    page: Json = {"tables": tables, "pairs": _pair_rows(document) if "pairs" in document else None}
    page["mean_rows"] = _mean_rows(document)
    page["rows"] = packed_differences(runs, document["measures"][0])
    page["chart"] = charts.for_a_page(_chart(document)) if "pairs" in document else None
    page["about"] = {
        "Competition": " and ".join(dict.fromkeys(each.run.settings.traits.title for each in runs)),
        "Runs": ", ".join(each.run.name for each in runs),
        "Data": document["runs"][0]["split"],
    }
    with Destination(out, out).writing() as staged:
        (staged / "compare.json").write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8", newline="")
        write_page(staged / "compare.html", TEMPLATES / "compare.html", [ranking.TEMPLATES], document=document, **page)
    return out / "compare.html"
