"""Writes a result into a folder.

scores.json              the leaderboard's columns; absent unless the run was scored
metrics.json             verdict, reasons, figures and signature
evidence.json            for `rank`; absent unless the run was scored
detailed_results.html    public: no test text, id or speaker
<split>.mismatches.csv   where Pass 1 and Pass 2 differ, for the organizers to judge
report.html              local only
<split>.utterances.csv   local only
"""

import html
import json
from pathlib import Path

from ..documents import EVIDENCE, Metrics
from ..measures.rules import RULES
from ..result import NotScored, Result
from ..text.search import TextSearch
from . import next_steps, private
from .metrics import metrics, scores
from .notices import all_notices
from .pages import TEMPLATES, render, write_page
from .public import public_failure, public_notices
from .rank_evidence import evidence_of
from .standing import checks_of

OUTPUT_FILES = (
    "scores.json",
    "metrics.json",
    EVIDENCE,
    "detailed_results.html",
    "report.html",
    "*.utterances.csv",
    "*.mismatches.csv",
)
_WITHHELD = "The results are withheld, since they quote test text. Please tell the organizers."


def write_result(
    result: Result, out: Path, local: bool, pages: bool = True, private_text: TextSearch | None = None
) -> Metrics:
    """Returns what metrics.json holds. All that can be refused is computed before any file is touched."""
    document = metrics(result)
    page = {
        "metrics": document,
        "kind": result.settings.traits,
        "group_columns": result.settings.groups,
        "rule_counts": {rule.name: rule.counts for rule in RULES},
        "rule_texts": {
            rule.name: rule.description.format(each) for rule, each in result.settings.rules.switched_on(True)
        },
    }
    about = {"Competition": result.settings.traits.title, "Run": "", "Data": ", ".join(document["splits"])}
    public = {
        "about": about,
        "failure": public_failure(result.failure),
        "next_step": _next_step(public_failure(result.failure), document, local=False),
        "notices": public_notices(result),
        "private": None,
    }
    public_page = render(TEMPLATES / "results.html", **page, **public) if pages else ""
    if private_text and (found := private_text.find_in(html.unescape(public_page))):
        detail = f"The public page would have held the reference of {found}. Is it in a column that `groups` names?"
        raise NotScored("organizer_error", "scoring", _WITHHELD, detail)
    out.mkdir(parents=True, exist_ok=True)
    (out / "scores.json").unlink(missing_ok=True)
    if pages:
        (out / "detailed_results.html").write_text(public_page, encoding="utf-8", errors="replace", newline="")
    for evaluation in result.evaluations:
        private.write_mismatches(evaluation, out)
        if local:
            private.write_utterances(evaluation, out)
    if local and pages:
        page |= {"failure": result.failure, "notices": all_notices(result), "checks": checks_of(document)}
        page |= {"about": {**about, **result.about}, "next_step": _next_step(result.failure, document, local=True)}
        page |= private.report_values(result, result.is_estimate)
        write_page(out / "report.html", TEMPLATES / "report.html", **page)
    _write_json(out / "metrics.json", document)
    if result.evaluations:
        (out / EVIDENCE).write_bytes(json.dumps(evidence_of(result), separators=(",", ":")).encode())
        _write_json(out / "scores.json", scores(document))
    return document


def _next_step(failure: NotScored | None, document: Metrics, local: bool) -> str:
    return next_steps.after_a_failure(failure, local) if failure else next_steps.after_scoring(document, local)


def _write_json(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n", encoding="utf-8", newline="")
