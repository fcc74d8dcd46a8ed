"""`asr-challenge compare`: two runs' stored counts, and the paired bootstrap over their speakers."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from asr_scoring.interface import (
    Array,
    Counts,
    Difference,
    InputError,
    Row,
    first_few,
    group,
    number,
    number_units,
    paired,
    parse_number,
    rate_terms,
    read_table,
    settings_of,
    span,
    write_page,
)

from ..display import one_line, print_table
from . import TEMPLATES
from .output_folder import Destination
from .run_folder import read_metrics, require_same_rates

Json = dict[str, Any]

OVERALL = "Overall"
SIGNIFICANCE = 0.05


def compare(a: Path, b: Path) -> Json:
    """Splits are paired by their data, whatever they are called."""
    first, second = read_metrics(a), read_metrics(b)
    for folder, document in (a, first), (b, second):
        if not document["splits"]:
            raise InputError(f"{folder} has no scores to compare: its verdict is {document['verdict']}.")
    require_same_rates(a, first, b, second)
    in_b = {figures["data"]: name for name, figures in second["splits"].items()}
    pairs = {name: in_b[figures["data"]] for name, figures in first["splits"].items() if figures["data"] in in_b}
    if not pairs or (first["splits"].keys() & second["splits"].keys()) - pairs.keys():
        raise InputError(
            f"{a} ({first_few(first['splits'])}) and {b} ({first_few(second['splits'])}) were scored on different "
            "data: their ids or references differ. Score both on the same manifests."
        )
    settings = settings_of(first)
    columns = [column for column in settings.groups if column in settings_of(second).groups]
    measures: list[str] = list(settings.traits.rates)
    splits = {
        name: _compare_split(
            a / f"{name}.utterances.csv",
            b / f"{other}.utterances.csv",
            first["splits"][name]["utterances"],
            settings.averaging,
            measures,
            columns,
        )
        for name, other in pairs.items()
    }
    last = list(splits)[-1]
    overall = splits[last]["overall"][measures[0]]
    conclusion = f"{overall['finding']} in {measures[0].upper()} on {last} (p {p_value(overall['p'], '= ')})."
    if overall["p"] is None:
        conclusion = f"Too little data to say which is better on {last}: it has too few speakers or utterances."
    folders = {"a": a.as_posix(), "b": b.as_posix()}
    return {"format": 1, **folders, "conclusion": conclusion, "measures": measures, "splits": splits}


def _compare_split(a: Path, b: Path, size: int, averaging: str, measures: list[str], columns: list[str]) -> Json:
    (rows, counts_a), (others, counts_b) = _read_counts(a, size, columns), _read_counts(b, size, columns)
    for key in ("id", "speaker", *columns):
        if [row.cells[key] for row in rows] != [row.cells[key] for row in others]:
            raise InputError(f"{a} and {b} differ in the column {key}. Score both on the same manifests.")
    terms_a, terms_b = rate_terms(counts_a, averaging), rate_terms(counts_b, averaging)
    units = number_units([(row.cells["id"], row.cells["speaker"]) for row in rows])

    def figures(chosen: list[int]) -> Json:
        found = dict(zip(("cer", "wer"), paired(terms_a[chosen], terms_b[chosen], units[chosen]), strict=True))
        speakers = {rows[row].cells["speaker"] for row in chosen} - {""}
        differences = {
            key: {**asdict(each), "finding": _finding(each)} if (each := found[key]) else None for key in measures
        }
        return {"utterances": len(chosen), "speakers": len(speakers), **differences}

    compared = {"overall": figures(list(range(size)))}
    for column in columns:
        labels = [row.cells[column] for row in rows]
        groups = group(labels) if any(labels) else {}
        compared[f"by_{column}"] = {label: figures(chosen) for label, chosen in groups.items()}
    return compared


def _read_counts(path: Path, size: int, columns: list[str]) -> tuple[list[Row], Array]:
    rows = sorted(read_table(path, ("id", *Counts._fields, "speaker", *columns)), key=lambda row: row.cells["id"])
    if len(rows) != size:
        raise InputError(f"{path} has {len(rows):,} rows, but the run had {size:,}. Was it edited? Score it again.")
    counts = [[parse_number(f"{path}, row {row.line}", key, row.cells[key]) for key in Counts._fields] for row in rows]
    return rows, np.array(counts)


def _finding(difference: Difference) -> str:
    if not difference.difference:
        return "No difference"
    if difference.p is None:
        return "Too little data to say"
    if difference.p >= SIGNIFICANCE:
        return "No clear difference"
    return "B is better" if difference.difference < 0 else "A is better"


def p_value(p: float | None, equals: str = "") -> str:
    return "n/a" if p is None else "< 0.001" if p < 0.001 else f"{equals}{p:.3g}"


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
            key.upper(),
            *(number(found[part]) for part in ("a", "b", "difference")),
            span(found["interval"]),
            p_value(found["p"]),
            found["finding"],
        ]
        for label, figures in [(OVERALL, split["overall"]), *groups]
        for key in document["measures"]
        if (found := figures[key])
    ]


_HEADER = ("Measure", "A %", "B %", "B - A", "95% interval", "p", "Finding")


def show(document: Json) -> None:
    print(f"A: {one_line(document['a'])}\nB: {one_line(document['b'])}")
    for name, split in document["splits"].items():
        print_table((name, *_HEADER), _rows(document, split), left=(0, 1, 7))
    print(one_line(document["conclusion"]))


def write(document: Json, out: Path) -> Path:
    tables = {name: _rows(document, split) for name, split in document["splits"].items()}
    with Destination(out, out).writing() as staged:
        (staged / "compare.json").write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8", newline="")
        page = TEMPLATES / "compare.html"
        write_page(staged / "compare.html", page, document=document, tables=tables, header=_HEADER)
    return out / "compare.html"
