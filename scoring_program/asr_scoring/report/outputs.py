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

from ..documents import Metrics
from ..measures.rules import RULES
from ..result import Result
from . import private
from .metrics import metrics, scores
from .notices import all_notices
from .pages import TEMPLATES, write_page

OUTPUT_FILES = (
    "scores.json",
    "metrics.json",
    "detailed_results.html",
    "report.html",
    "*.utterances.csv",
    "*.mismatches.csv",
)


def write_result(result: Result, out: Path, local: bool, pages: bool = True) -> Metrics:
    """Returns what metrics.json holds. All that can be refused is computed before any file is touched."""
    document = metrics(result)
    page = {
        "metrics": document,
        "kind": result.settings.traits,
        "group_columns": result.settings.groups,
        "failure": result.failure,
        "rule_counts": {rule.name: rule.counts for rule in RULES},
        "notices": all_notices(result),
    }
    out.mkdir(parents=True, exist_ok=True)
    (out / "scores.json").unlink(missing_ok=True)
    if pages:
        write_page(out / "detailed_results.html", TEMPLATES / "results.html", **page, private=None)
    for evaluation in result.evaluations:
        private.write_mismatches(evaluation, out)
        if local:
            private.write_utterances(evaluation, out)
    if local and pages:
        write_page(
            out / "report.html", TEMPLATES / "report.html", **page, **private.report_values(result, result.is_estimate)
        )
    _write_json(out / "metrics.json", document)
    if result.evaluations:
        _write_json(out / "scores.json", scores(document))
    return document


def _write_json(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8", newline="")
