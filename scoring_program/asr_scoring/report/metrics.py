"""The contents of metrics.json and scores.json. A split's figures hold no test text, id or speaker."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from . import groups, latency, rules
from .audit import audit
from .errors import InputError, first_few
from .evaluation import Evaluation
from .rules import Streamed
from .settings import COLUMNS, Settings
from .version import __version__

FORMAT = 2
LATENCY_BINS_MS = (0, 50, 100, 200, 400, 800, 1600, 3200)

Json = dict[str, Any]


@dataclass
class Failure(Exception):
    """Why there is no score. `message` is public; `detail` is not, unless `publish_detail` says so."""

    verdict: Literal["failed", "organizer_error"]
    stage: str
    message: str
    detail: str = ""
    publish_detail: bool = False


@dataclass(frozen=True)
class Notice:
    """`message` is public and `detail` is not."""

    message: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.detail}".strip()


@dataclass(frozen=True)
class Result:
    """A whole run. `run` is the ingestion program's record, where there was one."""

    settings: Settings
    evaluations: Sequence[Evaluation] = ()
    failure: Failure | None = None
    notices: Sequence[Notice] = ()
    run: Mapping[str, Any] = field(default_factory=dict)

    def all_notices(self) -> list[Notice]:
        return [
            *self.notices,
            *(notice for evaluation in self.evaluations for notice in _notices(evaluation, self.run)),
        ]


def metrics(result: Result) -> Json:
    splits = {each.split.name: split_figures(each, result.run) for each in result.evaluations}
    if splits and (most := result.settings.rules.max_cer):
        ranked = list(splits.values())[-1]
        ranked.setdefault("rules", []).append(asdict(rules.max_cer(ranked["cer"], ranked["utterances"], most)))
    reasons: list[Json] = [
        {"rule": outcome["rule"], "split": name, "message": outcome["message"]}
        for name, figures in splits.items()
        for outcome in figures.get("rules", [])
        if not outcome["passed"]
    ]
    settings = result.settings.for_splits(splits)
    audited = audit(result.evaluations)
    run = {
        key: result.run[key] for key in ("machine", "workers", "elapsed_s", "confined", "retakes") if key in result.run
    }
    run["disturbed"] = any(stream.disturbed for each in result.evaluations for stream in each.split.streams.values())
    verdict = "rejected" if reasons else "accepted"
    if failure := result.failure:
        verdict, reasons = (
            failure.verdict,
            [{"stage": failure.stage, "message": f"{failure.message}\n{failure.detail}".strip()}],
        )
    return {
        "format": FORMAT,
        "verdict": verdict,
        "reasons": reasons,
        "notices": [str(notice) for notice in result.all_notices()],
        "settings": settings.model_dump(mode="json"),
        "signature": _signature(settings, splits),
        "splits": splits,
        "streaming_audit": asdict(audited) if audited else None,
        "run": run,
    }


def scores(document: Json) -> dict[str, float]:
    """The leaderboard's columns, for the last split. Without a Pass 2 they are those of Track 1."""
    figures = {**list(document["splits"].values())[-1], "eligible": int(document["verdict"] == "accepted")}
    kind = document["settings"]["kind"]
    return {
        key: figures[key] for key in COLUMNS["track1" if kind == "track2" and "latency_ms" not in figures else kind]
    }


def split_figures(evaluation: Evaluation, run: Mapping[str, Any]) -> Json:
    evaluation.rates()  # Refuses a split that has none.
    etiologies = groups.publishable(evaluation, groups.by_etiology(evaluation), personal=True)
    lengths = groups.publishable(evaluation, groups.by_length(evaluation), personal=False)
    figures = {
        **groups.figures(evaluation, list(range(len(evaluation.rows)))),
        "substitutions": evaluation.edits.kinds["replace"],
        "deletions": evaluation.edits.kinds["delete"],
        "insertions": evaluation.edits.kinds["insert"],
        "empty_outputs": sum(not row.hypothesis for row in evaluation.rows),
        "missing_predictions": sum(row.hypothesis is None for row in evaluation.rows),
        "by_etiology": {label: groups.figures(evaluation, rows) for label, rows in etiologies.items()},
        "by_length": {label: groups.figures(evaluation, rows) for label, rows in lengths.items()},
        "data": evaluation.digest(),
    }
    if timed := run.get("splits", {}).get(evaluation.split.name):
        figures["real_time_factor"] = timed["compute_s"] / timed["audio_s"]
        figures["failed_utterances"] = timed["failed"]
    if evaluation.streamed:
        figures |= _streaming(evaluation.split.name, evaluation.streamed)
        figures["rules"] = [asdict(outcome) for outcome in evaluation.outcomes]
    return figures


def _streaming(split: str, streamed: Sequence[Streamed]) -> Json:
    measured = [row.latency for row in streamed if row.latency]
    on_time = [each for each in measured if each.ttlt >= 0]
    if not on_time:
        raise InputError(f"{split}: every final is stamped before the end of its audio. Was it sent in real time?")
    seconds = {
        "ttft": [each.ttft for each in measured],
        "ttft_stable": [each.ttft_stable for each in measured],
        "ttlt": [each.ttlt for each in on_time],
        "ttlt_model": [each.ttlt_model for each in on_time if each.ttlt_model is not None],
    }
    spread = {name: _distribution(values) for name, values in seconds.items() if values}
    updates = [latency.changes(row.stream) for row in streamed if row.stream]
    revisions = sum(latency.revises(a.text, b.text) for events in updates for a, b in pairwise(events))
    return {
        "latency_ms": (spread["ttft_stable"]["p50"] + spread["ttlt"]["p50"]) / 2,
        **{f"{name}_ms": distribution["p50"] for name, distribution in spread.items()},
        "distributions_ms": spread,
        "streaming_utterances": len(streamed),
        "updates": sum(map(len, updates)),
        "revisions": revisions,
    }


def _distribution(seconds: list[float]) -> Json:
    milliseconds = 1000 * np.array(seconds)
    p50, p90, p95 = np.percentile(milliseconds, [50, 90, 95]).tolist()
    histogram = np.bincount(np.digitize(milliseconds, LATENCY_BINS_MS), minlength=len(LATENCY_BINS_MS) + 1)
    return {"p50": p50, "p90": p90, "p95": p95, "bin_edges": LATENCY_BINS_MS, "histogram": histogram.tolist()}


def _notices(evaluation: Evaluation, run: Mapping[str, Any]) -> list[Notice]:
    split, notices = evaluation.split, []
    total = len(evaluation.rows)
    if missing := [row.utterance.id for row in evaluation.rows if row.hypothesis is None]:
        message = f"{split.name}: {len(missing):,} of {total:,} predictions are missing and count as empty."
        notices.append(Notice(message, f"Ids: {first_few(missing)}."))
    if extra := [name for name in split.hypotheses if name not in split.manifest.utterances]:
        message = f"{split.name}: {len(extra):,} predictions are not in the manifest and were left out."
        notices.append(Notice(message, f"Ids: {first_few(extra)}."))
    if not any(row.hypothesis for row in evaluation.rows):
        notices.append(Notice(f"{split.name}: every output was empty. Check that the model returns its text."))
    if early := sum(row.latency.ttlt < 0 for row in evaluation.streamed if row.latency):
        notices.append(
            Notice(f"{split.name}: {early:,} finals precede the end of their audio and are left out of TTLT.")
        )
    if disturbed := sum(stream.disturbed for stream in split.streams.values()):
        message = (
            f"{split.name}: the machine was busy during {disturbed:,} of {len(split.streams):,} streamed utterances, "
            "so this latency is not the model's own and can win no prize. Run it again on an idle machine."
        )
        notices.append(Notice(message))
    if evaluation.settings.kind == "track2" and not evaluation.streamed:
        notices.append(Notice(f"{split.name}: accuracy alone. Latency and the rejection rules need Pass 2's partials."))
    notices += [Notice(**notice) for notice in run.get("splits", {}).get(split.name, {}).get("notices", [])]
    return notices


def _signature(settings: Settings, splits: Mapping[str, Json]) -> str:
    parts = [f"normalizer:{settings.normalizer}", f"averaging:{settings.averaging}"]
    if any("latency_ms" in figures for figures in splits.values()):
        streaming_rules = settings.rules.model_dump(exclude={"exempt_splits", "max_cer"})
        parts += [f"{rule}:{str(threshold).lower()}" for rule, threshold in streaming_rules.items()]
        parts.append(f"exempt_splits:{','.join(settings.rules.exempt_splits) or 'none'}")
    if settings.rules.max_cer:
        parts.append(f"max_cer:{settings.rules.max_cer:g}")
    parts += [f"{name}:{figures['data']}" for name, figures in splits.items()]
    return "|".join([*parts, f"asr-challenge:{__version__}", f"whisper-normalizer:{version('whisper-normalizer')}"])
