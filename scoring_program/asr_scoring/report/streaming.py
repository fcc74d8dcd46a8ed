"""A split's latency figures: the medians and their spread, where the time goes, and what to work on."""

import hashlib
from itertools import pairwise
from typing import cast

import numpy as np

from ..documents import Distribution, LatencyParts, Streaming
from ..errors import InputError
from ..evaluation import Evaluation
from ..measures import latency
from ..measures.latency import Parts
from ..metrics import STREAM_METRICS
from .pages import roughly

LATENCY_BINS_MS = (0, 50, 100, 200, 400, 800, 1600, 3200)
_ADVICE = {
    "waiting": "the model waits for more audio before its first word settles, so shorten its look-ahead or its step",
    "first": "the call that gives the first word takes that long, so make each step cheaper",
    "last": "input_finished() takes that long, so do more of its work while the audio is still coming",
    "backlog": "chunks queue behind earlier calls, so make the model faster than real time in every stretch",
}


def streaming_figures(evaluation: Evaluation) -> Streaming:
    """Where no onset is known there is no TTFT, and so no latency."""
    split, streamed = evaluation.split.name, evaluation.streamed
    measured = [row.latency for row in streamed if row.latency]
    on_time = [each for each in measured if each.ttlt >= 0]
    if not on_time:
        raise InputError(f"{split}: every final is stamped before the end of its audio. Was it sent in real time?")
    seconds = {
        "ttft": [each.ttft for each in measured if each.ttft is not None],
        "ttft_stable": [each.ttft_stable for each in measured if each.ttft_stable is not None],
        "ttlt": [each.ttlt for each in on_time],
        "word_latency": [delay for row in streamed if row.words for delay in row.words.delays if delay is not None],
        "ttlt_model": [each.ttlt_model for each in on_time if each.ttlt_model is not None],
    }
    spread = {name: _distribution(values) for name, values in seconds.items() if values}
    streams = [row.stream for row in streamed if row.stream]
    updates = [latency.changes(stream) for stream in streams]
    figures: Streaming = {}
    if estimate := evaluation.stream_estimates.get("latency_ms"):
        onsets = sorted((row.id, row.speech_start) for row in streamed)
        figures["onsets"] = _digest(onsets)
        figures["latency_ms"] = (spread["ttft_stable"]["p50"] + spread["ttlt"]["p50"]) / 2
        figures["latency_ms_interval"] = estimate.interval
        figures["ttft_ms"], figures["ttft_stable_ms"] = spread["ttft"]["p50"], spread["ttft_stable"]["p50"]
    figures["ttlt_ms"], figures["distributions_ms"] = spread["ttlt"]["p50"], spread
    figures["streaming_utterances"] = len(streamed)
    for name in STREAM_METRICS:
        if estimate := evaluation.stream_estimates.get(name):
            cast(dict[str, object], figures).update({name: estimate.value, f"{name}_interval": estimate.interval})
    aligned = sorted((row.id, given) for row in streamed if (given := evaluation.split.word_times.get(row.id)))
    figures["aligned_utterances"] = len(aligned)
    if aligned:
        figures["word_times"] = _digest(
            [(id_, [(word.text, round(word.end, 3)) for word in words]) for id_, words in aligned]
        )
    figures["partials"] = sum(bool(event.text.strip()) for stream in streams for event in stream.events[:-1])
    figures["updates"] = sum(map(len, updates))
    figures["revisions"] = sum(latency.revises(a.text, b.text) for events in updates for a, b in pairwise(events))
    if "ttlt_model" in spread:
        figures["ttlt_model_ms"] = spread["ttlt_model"]["p50"]
    if all(stream.chunk_ends for stream in streams):
        p50, p99 = np.percentile([each for stream in streams for each in latency.chunk_seconds(stream)], [50, 99])
        figures["chunk_compute_ms"] = {"p50": 1000 * float(p50), "p99": 1000 * float(p99)}
        parts = {
            "ttft_stable": [each.ttft_stable_parts for each in measured if each.ttft_stable_parts],
            "ttlt": [each.ttlt_parts for each in on_time if each.ttlt_parts],
        }
        figures["parts_ms"] = {name: _parts_of_the_median(each) for name, each in parts.items() if each}
        figures["advice"] = _advice(figures["parts_ms"])
    return figures


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


def _distribution(seconds: list[float]) -> Distribution:
    milliseconds = 1000 * np.array(seconds)
    p50, p90, p95 = np.percentile(milliseconds, [50, 90, 95]).tolist()
    histogram = np.bincount(np.digitize(milliseconds, LATENCY_BINS_MS), minlength=len(LATENCY_BINS_MS) + 1)
    return {"p50": p50, "p90": p90, "p95": p95, "bin_edges": LATENCY_BINS_MS, "histogram": histogram.tolist()}


def _parts_of_the_median(parts: list[Parts]) -> LatencyParts:
    """Those of the middle utterance, or the mean of the middle two. The parts' own medians would not add up."""
    in_order = sorted(parts, key=sum)
    waiting, computing, backlog = 500 * np.add(in_order[(len(parts) - 1) // 2], in_order[len(parts) // 2])
    return {"waiting": float(waiting), "computing": float(computing), "backlog": float(backlog)}


def _advice(parts: dict[str, LatencyParts]) -> str:
    """TTLT's waiting only fills the last chunk up to 100 ms, which no model can change."""
    first, last = parts.get("ttft_stable"), parts["ttlt"]
    candidates = [(last["computing"], "TTLT", "computing", "last"), (last["backlog"], "TTLT", "backlog", "backlog")]
    if first:
        candidates += [
            (first["waiting"], "TTFT-stable", "waiting", "waiting"),
            (first["computing"], "TTFT-stable", "computing", "first"),
            (first["backlog"], "TTFT-stable", "backlog", "backlog"),
        ]
    milliseconds, measure, part, advice = max(candidates)
    if milliseconds < 5:
        return f"Next to none of {'the latency' if first else 'TTLT'} is the model's doing."
    return f"Work on {measure}'s {roughly(milliseconds, 0)} ms of {part}: {_ADVICE[advice]}."
