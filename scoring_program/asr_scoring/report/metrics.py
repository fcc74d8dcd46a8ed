"""The contents of metrics.json and scores.json. A split's figures hold no test text, id or speaker."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import pairwise
from typing import cast

import numpy as np

from ..documents import (
    METRICS_FORMAT,
    Accuracy,
    Distribution,
    Metrics,
    Reason,
    Record,
    RunFacts,
    SplitFigures,
    Streaming,
    Verdict,
    figure,
)
from ..errors import InputError
from ..evaluation import Evaluation
from ..measures import latency, rules
from ..measures.rules import RULES, Evidence, Streamed
from ..result import Result
from ..settings import Settings, settings_of
from ..version import __version__
from . import breakdowns
from .notices import all_notices

LATENCY_BINS_MS = (0, 50, 100, 200, 400, 800, 1600, 3200)


def metrics(result: Result) -> Metrics:
    splits = {
        each.split.name: split_figures(each, result.record, is_ranked=each is result.evaluations[-1])
        for each in result.evaluations
    }
    reasons = [
        Reason(rule=outcome["rule"], split=name, message=outcome["message"])
        for name, figures in splits.items()
        for outcome in figures.get("rules", [])
        if not outcome["passed"]
    ]
    verdict: Verdict = "rejected" if reasons else "accepted"
    if failure := result.failure:
        verdict = failure.verdict
        reasons = [Reason(stage=failure.stage, message=f"{failure.message}\n{failure.detail}".strip())]
    settings = result.settings.for_splits(splits)
    return {
        "format": METRICS_FORMAT,
        "verdict": verdict,
        "reasons": reasons,
        "notices": [str(notice) for notice in all_notices(result)],
        "settings": settings.model_dump(mode="json"),
        "signature": _signature(settings, splits),
        "splits": splits,
        "streaming_audit": breakdowns.streaming_audit(result.evaluations),
        "run": _run_facts(result),
    }


def _run_facts(result: Result) -> RunFacts:
    facts = cast(
        RunFacts, {key: value for key, value in (result.record or {}).items() if key in RunFacts.__annotations__}
    )
    facts["disturbed"] = any(stream.disturbed for each in result.evaluations for stream in each.split.streams.values())
    return facts


def scores(document: Metrics) -> dict[str, float]:
    """The leaderboard's columns, for the last split. Without a Pass 2 they are the rates alone."""
    ranked, kind = list(document["splits"].values())[-1], settings_of(document).traits
    eligible = int(document["verdict"] == "accepted")
    columns = kind.columns if "latency_ms" in ranked else kind.rates
    return {key: eligible if key == "eligible" else figure(ranked, key) for key in columns}


def split_figures(evaluation: Evaluation, record: Record | None, is_ranked: bool) -> SplitFigures:
    cer, _ = evaluation.rates()
    name, settings = evaluation.split.name, evaluation.settings
    overall = breakdowns.figures(evaluation, list(range(len(evaluation.rows))))
    substitutions, deletions, insertions = evaluation.edits()
    figures = SplitFigures(
        utterances=overall["utterances"],
        speakers=overall["speakers"],
        cer=overall["cer"],
        cer_interval=overall["cer_interval"],
        wer=overall["wer"],
        wer_interval=overall["wer_interval"],
        substitutions=substitutions,
        deletions=deletions,
        insertions=insertions,
        empty_outputs=sum(not row.hypothesis for row in evaluation.rows),
        missing_predictions=sum(row.hypothesis is None for row in evaluation.rows),
        data=evaluation.references.digest,
    )
    cast(dict[str, object], figures).update(_public_breakdowns(evaluation))
    if record:
        timed = record["splits"][name]
        figures["real_time_factor"] = timed["compute_s"] / timed["audio_s"]
        figures["failed_utterances"] = timed["failed"]
    if evaluation.streamed:
        cast(Streaming, figures).update(_streaming(name, evaluation.streamed))
    evidence = Evidence(name, is_ranked, len(evaluation.rows), cer, evaluation.streamed, settings.text)
    if (outcomes := rules.apply(settings.rules, evidence)) or evaluation.streamed:
        figures["rules"] = outcomes
    return figures


def _public_breakdowns(evaluation: Evaluation) -> dict[str, dict[str, Accuracy]]:
    shown = {
        column: breakdowns.publishable(evaluation, found, personal=True)
        for column, found in breakdowns.by_columns(evaluation).items()
    }
    shown["length"] = breakdowns.publishable(evaluation, breakdowns.by_length(evaluation), personal=False)
    return {
        f"by_{name}": {label: breakdowns.figures(evaluation, rows) for label, rows in found.items()}
        for name, found in shown.items()
    }


def _streaming(split: str, streamed: Sequence[Streamed]) -> Streaming:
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
    figures: Streaming = {
        "latency_ms": (spread["ttft_stable"]["p50"] + spread["ttlt"]["p50"]) / 2,
        "ttft_ms": spread["ttft"]["p50"],
        "ttft_stable_ms": spread["ttft_stable"]["p50"],
        "ttlt_ms": spread["ttlt"]["p50"],
        "distributions_ms": spread,
        "streaming_utterances": len(streamed),
        "updates": sum(map(len, updates)),
        "revisions": revisions,
    }
    if "ttlt_model" in spread:
        figures["ttlt_model_ms"] = spread["ttlt_model"]["p50"]
    return figures


def _distribution(seconds: list[float]) -> Distribution:
    milliseconds = 1000 * np.array(seconds)
    p50, p90, p95 = np.percentile(milliseconds, [50, 90, 95]).tolist()
    histogram = np.bincount(np.digitize(milliseconds, LATENCY_BINS_MS), minlength=len(LATENCY_BINS_MS) + 1)
    return {"p50": p50, "p90": p90, "p95": p95, "bin_edges": LATENCY_BINS_MS, "histogram": histogram.tolist()}


def _signature(settings: Settings, splits: Mapping[str, SplitFigures]) -> str:
    parts = [f"normalizer:{settings.normalizer}", f"averaging:{settings.averaging}"]
    if settings.language:
        parts.insert(0, f"language:{settings.language}")
    streaming = any("latency_ms" in figures for figures in splits.values())
    for rule in RULES:
        setting = getattr(settings.rules, rule.name)
        if streaming if rule.needs_streaming else setting:
            parts.append(f"{rule.name}:{str(setting).lower()}")
    if streaming:
        parts.append(f"exempt_splits:{','.join(settings.rules.exempt_splits) or 'none'}")
    parts += [f"{name}:{figures['data']}" for name, figures in splits.items()]
    return "|".join([*parts, f"asr-challenge:{__version__}", f"whisper-normalizer:{version('whisper-normalizer')}"])
