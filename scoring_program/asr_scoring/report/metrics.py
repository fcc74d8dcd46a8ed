"""The contents of metrics.json and scores.json. A split's figures hold no test text, id or speaker."""

import hashlib
from collections.abc import Mapping
from importlib.metadata import version
from statistics import fmean
from typing import cast

from ..documents import (
    METRICS_FORMAT,
    Accuracy,
    Metrics,
    Reason,
    RunFacts,
    SplitFigures,
    Streaming,
    Verdict,
    figure,
)
from ..evaluation import Evaluation
from ..measures import rules
from ..measures.rules import RULES
from ..metrics import METRICS
from ..result import Result
from ..settings import Settings, settings_of
from ..summary import summarize
from ..version import __version__
from . import breakdowns
from .notices import all_notices
from .rank_evidence import listening_in
from .streaming import streaming_figures


def metrics(result: Result) -> Metrics:
    names = [each.split.name for each in result.evaluations]
    settings = result.settings.for_splits(names)
    ranked = result.ranked
    # The rule on the CER that ranks is listed with the last of its splits.
    ranked_cer = {ranked[-1].split.name: fmean(each.rates()[0] for each in ranked)} if ranked else {}
    splits = {
        name: split_figures(each, result, ranked_cer.get(name))
        for name, each in zip(names, result.evaluations, strict=True)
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
    return {
        "format": METRICS_FORMAT,
        "verdict": verdict,
        "reasons": reasons,
        "notices": [str(notice) for notice in all_notices(result)],
        "settings": settings.model_dump(mode="json"),
        "signature": _signature(settings, splits) + ("|estimate" if result.is_estimate else ""),
        "splits": splits,
        "summary": summarize(splits, settings, result.evaluations),
        "streaming_audit": breakdowns.streaming_audit(result.evaluations),
        "listening": listening_in(ranked),
        "guessing": rules.guessing_in([row for each in result.evaluations for row in each.streamed]),
        "run": _run_facts(result),
    }


def _run_facts(result: Result) -> RunFacts:
    facts = cast(
        RunFacts, {key: value for key, value in (result.record or {}).items() if key in RunFacts.__annotations__}
    )
    facts["disturbed"] = any(stream.disturbed for each in result.evaluations for stream in each.split.streams.values())
    facts["estimate"] = result.is_estimate
    return {**result.facts, **facts}


def scores(document: Metrics) -> dict[str, float]:
    """The leaderboard's columns. Without a Pass 2 they are the rates alone."""
    figures, kind = document["summary"]["figures"], settings_of(document).traits
    known = {**figures, "eligible": int(document["verdict"] == "accepted")}
    columns = kind.columns if "latency_ms" in figures else (*kind.rates, "ttlt_ms")
    found = {key: known[key] for key in columns if key in known}
    return {**found, "estimate": 1} if document["run"]["estimate"] else found


def split_figures(evaluation: Evaluation, result: Result, ranked_cer: float | None) -> SplitFigures:
    evaluation.rates()  # It refuses references that have no words.
    name, settings = evaluation.split.name, evaluation.settings
    overall = breakdowns.described(evaluation, list(range(len(evaluation.rows))), evaluation.estimates)
    figures = cast(SplitFigures, overall)
    figures["substitutions"], figures["deletions"], figures["insertions"] = evaluation.edits()
    figures["empty_outputs"] = sum(not row.hypothesis for row in evaluation.rows)
    figures["missing_predictions"] = sum(row.hypothesis is None for row in evaluation.rows)
    figures["data"] = evaluation.references.digest
    cast(dict[str, object], figures).update(_public_breakdowns(evaluation))
    if labels := _labels_digest(evaluation):
        figures["labels"] = labels
    if result.record:
        timed = result.record["splits"][name]
        figures["real_time_factor"] = timed["compute_s"] / timed["audio_s"]
        figures["failed_utterances"] = timed["failed"]
    elif (earlier := result.earlier.get(name)) and "real_time_factor" in earlier:
        figures["real_time_factor"] = earlier["real_time_factor"]
        figures["failed_utterances"] = earlier["failed_utterances"]
    if evaluation.streamed:
        cast(Streaming, figures).update(streaming_figures(evaluation))
    if (outcomes := rules.apply(settings.rules, evaluation.evidence(ranked_cer))) or evaluation.streamed:
        figures["rules"] = outcomes
    if outcomes := rules.apply(settings.rules, evaluation.evidence(), exempt=True):
        figures["exempt_rules"] = outcomes
    return figures


def _labels_digest(evaluation: Evaluation) -> str:
    """Empty if the metrics read nothing of the manifest but its references."""
    is_by_group = any(METRICS[name].for_each_group for name in evaluation.settings.traits.rates)
    if not is_by_group and not evaluation.settings.metric_columns:
        return ""
    utterances = (row.utterance for row in evaluation.rows)
    read = sorted((each.id, each.cells, (each.speaker, each.groups[:1]) if is_by_group else ()) for each in utterances)
    return hashlib.sha256(ascii(read).encode()).hexdigest()[:12]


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


def _shortened(setting: object) -> str:
    if isinstance(setting, dict):
        return hashlib.sha256(ascii(sorted(setting.items())).encode()).hexdigest()[:12]
    return str(setting).lower() if isinstance(setting, bool) else str(setting)


def _signature(settings: Settings, splits: Mapping[str, SplitFigures]) -> str:
    parts = [f"normalizer:{settings.normalizer}", f"averaging:{settings.averaging}"]
    choices = settings.text.choices
    parts += (f"{key}:{_shortened(getattr(choices, key))}" for key in ("markup", "cap_errors", "fold_spellings"))
    if settings.replacements:
        parts.append(f"replacements:{_shortened(settings.replacements)}")
    if settings.language:
        parts.insert(0, f"language:{settings.language}")
    for name, own in settings.split_settings.items():
        parts += (f"{name}_{key}:{_shortened(value)}" for key, value in own.model_dump(exclude_none=True).items())
    if settings.ranked_on:
        parts.append(f"ranked_on:{','.join(settings.ranked_on)}")
    streaming = any("ttlt_ms" in figures for figures in splits.values())
    for rule in RULES:
        setting = getattr(settings.rules, rule.name)
        if streaming if rule.needs_streaming else setting:
            parts.append(f"{rule.name}:{str(setting).lower()}")
    if streaming:
        parts.append(f"exempt_splits:{','.join(settings.rules.exempt_splits) or 'none'}")
    parts += [f"{name}:{figures['data']}" for name, figures in splits.items()]
    for key in "onsets", "word_times", "labels":
        parts += [f"{name}_{key}:{figure(figures, key)}" for name, figures in splits.items() if key in figures]
    return "|".join([*parts, f"asr-challenge:{__version__}", f"whisper-normalizer:{version('whisper-normalizer')}"])
