"""`asr-challenge compare`: two runs' stored counts, and the paired bootstrap over their speakers."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from asr_scoring import groups
from asr_scoring.errors import InputError, first_few
from asr_scoring.intervals import Array, Difference, number_units, paired, rate_terms
from asr_scoring.metrics import Json
from asr_scoring.outputs import COUNT_COLUMNS
from asr_scoring.pages import number, span, write_page
from asr_scoring.tables import Row, parse_number, read_table

from . import assets
from .display import plain, print_table
from .output_folder import Destination
from .run_folder import read_metrics, require_same_rates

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
    settings = first["settings"]
    measures = ["wer"] if settings["kind"] == "transcripts" else ["cer", "wer"]
    splits = {
        name: _compare_split(
            a / f"{name}.utterances.csv",
            b / f"{other}.utterances.csv",
            first["splits"][name]["utterances"],
            settings["averaging"],
            measures,
        )
        for name, other in pairs.items()
    }
    last = list(splits)[-1]
    overall = splits[last]["overall"][measures[0]]
    conclusion = f"{overall['finding']} in {measures[0].upper()} on {last} (p {p_value(overall['p'], '= ')})."
    return {"format": 1, "a": str(a), "b": str(b), "conclusion": conclusion, "measures": measures, "splits": splits}


def _compare_split(a: Path, b: Path, size: int, averaging: str, measures: list[str]) -> Json:
    (rows, counts_a), (others, counts_b) = _read_counts(a, size), _read_counts(b, size)
    for key in "id", "speaker", "etiology":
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

    labels = [row.cells["etiology"] for row in rows]
    etiologies = groups.group(labels) if any(labels) else {}
    return {
        "overall": figures(list(range(size))),
        "by_etiology": {label: figures(chosen) for label, chosen in etiologies.items()},
    }


def _read_counts(path: Path, size: int) -> tuple[list[Row], Array]:
    rows = sorted(read_table(path, ("id", *COUNT_COLUMNS, "speaker", "etiology")), key=lambda row: row.cells["id"])
    if len(rows) != size:
        raise InputError(f"{path} has {len(rows):,} rows, but the run had {size:,}. Was it edited? Score it again.")
    counts = [[parse_number(f"{path}, row {row.line}", key, row.cells[key]) for key in COUNT_COLUMNS] for row in rows]
    return rows, np.array(counts)


def _finding(difference: Difference) -> str:
    if not difference.difference:
        return "No difference"
    if difference.p is None:
        return "One speaker cannot show a difference"
    if difference.p >= SIGNIFICANCE:
        return "No clear difference"
    return "B is better" if difference.difference < 0 else "A is better"


def p_value(p: float | None, equals: str = "") -> str:
    return "n/a" if p is None else "< 0.001" if p < 0.001 else f"{equals}{p:.3g}"


def _rows(document: Json, split: Json) -> list[list[str]]:
    return [
        [
            label,
            key.upper(),
            *(number(found[part]) for part in ("a", "b", "difference")),
            span(found["interval"]),
            p_value(found["p"]),
            found["finding"],
        ]
        for label, group in [(OVERALL, split["overall"]), *split["by_etiology"].items()]
        for key in document["measures"]
        if (found := group[key])
    ]


_HEADER = ("Measure", "A %", "B %", "B − A", "95% interval", "p", "Finding")


def show(document: Json) -> None:
    print(plain(f"A: {document['a']}\nB: {document['b']}"))
    for name, split in document["splits"].items():
        print_table((name, *_HEADER), _rows(document, split), left=(0, 1, 7))
    print(plain(document["conclusion"]))


def write(document: Json, out: Path) -> Path:
    tables = {name: _rows(document, split) for name, split in document["splits"].items()}
    with Destination(out, out).writing() as staged:
        (staged / "compare.json").write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
        page = assets.TEMPLATES / "compare.html"
        write_page(staged / "compare.html", page, document=document, tables=tables, header=_HEADER)
    return out / "compare.html"
