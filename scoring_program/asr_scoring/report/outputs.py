"""Writes a result into a folder.

scores.json              the leaderboard's columns; absent unless the run was scored
metrics.json             verdict, reasons, figures and signature
detailed_results.html    public: no test text, id or speaker
<split>.mismatches.csv   where Pass 1 and Pass 2 differ, for the organizers to judge
report.html              local only
<split>.utterances.csv   local only
"""

import json
from pathlib import Path

from . import analysis
from .evaluation import Evaluation
from .metrics import Json, Result, metrics, scores
from .pages import TEMPLATES, write_page
from .tables import write_table

FILES = ("scores.json", "metrics.json", "detailed_results.html", "report.html")
SPLIT_FILES = ("*.utterances.csv", "*.mismatches.csv")
COUNT_COLUMNS = ("char_errors", "chars", "word_errors", "words")


def write(result: Result, out: Path, local: bool) -> Json:
    """Returns what metrics.json holds."""
    document = metrics(result)
    out.mkdir(parents=True, exist_ok=True)
    (out / "scores.json").unlink(missing_ok=True)
    page = {"metrics": document, "failure": result.failure, "notices": result.all_notices()}
    write_page(out / "detailed_results.html", TEMPLATES / "results.html", **page, private=None)
    for evaluation in result.evaluations:
        _write_mismatches(evaluation, out)
    if local:
        private = {each.split.name: analysis.private_figures(each) for each in result.evaluations}
        write_page(out / "report.html", TEMPLATES / "report.html", **page, private=private, limits=analysis)
        for evaluation in result.evaluations:
            _write_utterances(evaluation, out)
    _write_json(out / "metrics.json", document)
    if result.evaluations:
        _write_json(out / "scores.json", scores(document))
    return document


def _write_json(path: Path, document: Json) -> None:
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def _write_mismatches(evaluation: Evaluation, out: Path) -> None:
    rows = [
        (row.id, *("(absent)" if text is None else text for text in (row.pass1, row.pass2)))
        for row in evaluation.streamed
        if not row.consistent
    ]
    if rows:
        write_table(out / f"{evaluation.split.name}.mismatches.csv", ("id", "pass1", "pass2"), rows)


def _write_utterances(evaluation: Evaluation, out: Path) -> None:
    header = ("id", *COUNT_COLUMNS, "speaker", "etiology", "reference", "hypothesis")
    rows = (
        (utterance.id, *compared.counts, utterance.speaker, utterance.etiology, compared.reference, compared.hypothesis)
        for utterance, _, _, compared in evaluation.rows
    )
    write_table(out / f"{evaluation.split.name}.utterances.csv", header, rows)
