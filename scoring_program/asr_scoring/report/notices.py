"""What a result's reader should know besides its figures."""

from ..errors import Notice, first_few
from ..evaluation import Evaluation
from ..metrics import METRICS
from ..result import Result


def all_notices(result: Result) -> list[Notice]:
    """Ingestion's are given for a failed run too, since they may hold the cause."""
    recorded = list(result.record["notices"]) if result.record else []
    if result.record:
        recorded += (
            notice for each in result.evaluations for notice in result.record["splits"][each.split.name]["notices"]
        )
    return [*own_notices(result), *(Notice(**notice) for notice in recorded)]


def own_notices(result: Result) -> list[Notice]:
    """Those that scoring finds by itself."""
    notices = list(result.notices)
    if sample := result.facts.get("sample"):
        notices.append(Notice("This run had only part of the data.", f"It was given {sample}."))
    streamed = [each.split.name for each in result.evaluations if each.streamed]
    if result.is_estimate and streamed:
        message = (
            "This was a quick run, so its latency is an estimate and can win no prize. With only one pass, it cannot "
            "tell whether two passes agree."
        )
        notices.append(Notice(message))
    rules = result.settings.rules
    skipped = [rule.name for rule, _ in rules.switched_on(streaming=True) if rule.has_exempt_splits]
    if streamed and skipped and all(map(rules.exempts, streamed)):
        message = (
            f"This run was not judged by {' or '.join(skipped)}, from which {' and '.join(streamed)} is exempt. "
            "A submission that breaks a rule on any other split is rejected, so run that split too."
        )
        notices.append(Notice(message))
    return notices + [
        notice for each in result.evaluations for notice in _notices(each, "machine" in (result.record or result.facts))
    ]


def metric_notices(evaluation: Evaluation) -> list[Notice]:
    """Where a manifest does not give a metric what it needs."""
    split, notices = evaluation.split.name, []
    for name in evaluation.settings.traits.rates:
        metric = METRICS[name]
        if not evaluation.estimates[name]:
            notices.append(Notice(f"{split} has no {metric.in_words}. For that its manifest needs {metric.needs}."))
        elif ids := evaluation.out_of_reach(metric):
            message = (
                f"{split}: on {len(ids):,} utterances even a perfect transcript would lose in {metric.in_words}. "
                f"Write their {' and '.join(metric.columns)} as the normalized reference has them."
            )
            notices.append(Notice(message, f"Ids: {first_few(ids)}."))
    return notices


def _notices(evaluation: Evaluation, was_run: bool) -> list[Notice]:
    split, notices = evaluation.split, [*evaluation.notices, *metric_notices(evaluation)]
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
    if evaluation.settings.traits.streams and not evaluation.streamed and not was_run:
        notices.append(
            Notice(f"{split.name}: only accuracy was scored. Latency and the streaming rules need --partials.")
        )
    if evaluation.streamed and all(row.speech_start is None for row in evaluation.streamed):
        message = (
            f"{split.name}: no streaming manifest gives these utterances' speech onsets, so there is TTLT but no TTFT "
            "and no latency. For a split that has none, `asr-challenge prepare DATA --out DATA` makes one."
        )
        notices.append(Notice(message))
    return notices
