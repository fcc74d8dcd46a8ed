"""What quotes test text or names a speaker: two CSV files, and report.html's tables. explorer.py has its utterances."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..evaluation import Evaluation
from ..measures import rules
from ..measures.accuracy import Counts
from ..measures.intervals import rates
from ..measures.latency import Parts
from ..metrics import METRICS, STREAM_METRICS
from ..result import Result
from . import breakdowns, explorer
from .spreadsheets import write_table

MAX_CONFUSIONS = 50
MAX_SPEAKERS = 1000
LATENCY_COLUMNS = (
    *("ttft_ms", "ttft_stable_ms", "ttlt_ms"),
    *(f"{measure}_{part}_ms" for measure in ("ttft_stable", "ttlt") for part in Parts._fields),
    "estimate",
    *(count for name in STREAM_METRICS for count in METRICS[name].counts),
)


def report_values(result: Result, estimate: bool) -> dict[str, Any]:
    """What report.html's template needs beyond the public page's."""
    tables: dict[str, dict[str, Any]] = {}
    listed = {}
    for evaluation in result.evaluations:
        name, speakers = evaluation.split.name, _speakers(evaluation)
        offenders = rules.offenders(evaluation.settings.rules, evaluation.evidence())
        listed[name] = explorer.list_utterances(evaluation, result, offenders)
        tables[name] = {
            "groups": {
                column: {label: breakdowns.figures(evaluation, rows) for label, rows in found.items()}
                for column, found in breakdowns.by_columns(evaluation).items()
            },
            "speakers": speakers[:MAX_SPEAKERS],
            "speaker_count": len(speakers),
            "confusions": listed[name].confusions.most_common(MAX_CONFUSIONS),
            "offenders": offenders,
        }
    applied = {rule for each in tables.values() for rule in each["offenders"]}
    return {
        "private": tables,
        "utterances": explorer.pack(result, listed, estimate),
        "rule_faults": {rule: fault for rule, fault in explorer.RULE_FAULTS.items() if rule in applied},
    }


def _speakers(evaluation: Evaluation) -> list[dict[str, Any]]:
    speakers: list[dict[str, Any]] = []
    for speaker, rows in breakdowns.by_speaker(evaluation).items():
        cer, wer = rates(evaluation.terms[rows])
        labels = evaluation.rows[rows[0]].utterance.groups
        speakers.append({"speaker": speaker, "groups": labels, "utterances": len(rows), "cer": cer, "wer": wer})
    return sorted(speakers, key=lambda figures: -(figures[evaluation.settings.traits.error_rate] or 0))


def write_mismatches(evaluation: Evaluation, out: Path) -> None:
    rows = [
        (row.id, *("(absent)" if text is None else text for text in (row.pass1, row.pass2)))
        for row in evaluation.streamed
        if not row.consistent
    ]
    if rows:
        write_table(out / f"{evaluation.split.name}.mismatches.csv", ("id", "pass1", "pass2"), rows)


def write_utterances(evaluation: Evaluation, out: Path) -> None:
    times = _latency_cells(evaluation)
    columns, blank = (LATENCY_COLUMNS, ("",) * len(LATENCY_COLUMNS)) if times else ((), ())
    header = ("id", *Counts._fields, "speaker", *evaluation.settings.groups, "reference", "hypothesis", *columns)
    own_counts = list(zip(*evaluation.own_counts.values(), strict=True)) or [()] * len(evaluation.rows)
    rows = (
        (
            each.id,
            *compared.counts,
            each.speaker,
            *each.groups,
            compared.reference,
            compared.hypothesis,
            *times.get(each.id, blank),
            *counted,
        )
        for (each, _, _, compared), counted in zip(evaluation.rows, own_counts, strict=True)
    )
    write_table(out / f"{evaluation.split.name}.utterances.csv", (*header, *evaluation.own_counts), rows)


def _latency_cells(evaluation: Evaluation) -> Mapping[str, list[object]]:
    cells: dict[str, list[object]] = {}
    for number, row in enumerate(evaluation.timed):
        if row.stream and (measured := row.latency):
            parts = [each or (None,) * len(Parts._fields) for each in (measured.ttft_stable_parts, measured.ttlt_parts)]
            seconds = (measured.ttft, measured.ttft_stable, measured.ttlt, *parts[0], *parts[1])
            cells[row.id] = [
                *("" if each is None else round(1000 * each, 4) for each in seconds),
                int(row.stream.estimate),
                *(count for terms in evaluation.stream_terms.values() for count in terms.rows[number].tolist()),
            ]
    return cells
