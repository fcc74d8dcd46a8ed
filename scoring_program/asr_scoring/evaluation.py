"""Scores one split: from references, hypotheses and streams to per-utterance results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from .errors import InputError, Notice
from .measures import latency, rules, words
from .measures.accuracy import Comparison, Counts, compare, cut_runaway_output, jiwers_word_errors
from .measures.groups import large_groups
from .measures.guessing import FirstWord
from .measures.intervals import (
    Array,
    Estimate,
    Terms,
    Units,
    estimate,
    estimate_latency,
    number_units,
    rate_terms,
    rates,
)
from .measures.metric import Heard, Metric
from .metrics import METRICS, STREAM_METRICS
from .reading.columns import IGNORED
from .reading.manifests import Manifest, Utterance
from .reading.partials import Stream
from .reading.word_times import WordTimes, require_within_the_clip
from .reference_set import ReferenceSet, Tracker, prepare_references, untracked
from .references import references_of
from .settings import Settings
from .text.first_words import counted_words, first_word
from .text.normalizer import Normalizer, References


class Scored(NamedTuple):
    utterance: Utterance
    references: References  # The same for every system: where there are alternatives, these take the shortest.
    hypothesis: str | None
    comparison: Comparison


@dataclass(frozen=True)
class Transcripts:
    """What was read for one split. Without streams, it is scored for accuracy alone."""

    name: str
    manifest: Manifest
    hypotheses: Mapping[str, str]
    onsets: Mapping[str, float | None] = field(default_factory=dict)  # Of the streamed ones. None if unknown.
    streams: Mapping[str, Stream] = field(default_factory=dict)
    word_times: WordTimes = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    split: Transcripts
    settings: Settings  # This split's own.
    references: ReferenceSet
    rows: list[Scored]  # One for each of the references' `scored` utterances.
    streamed: list[rules.Streamed]
    notices: list[Notice]

    @cached_property
    def terms(self) -> Array:
        return rate_terms(self.counts, self.settings.averaging)

    @cached_property
    def counts(self) -> Array:
        numbers = chain.from_iterable([row.comparison.counts for row in self.rows])
        return np.fromiter(numbers, np.float64, 4 * len(self.rows)).reshape(-1, 4)

    @cached_property
    def own_counts(self) -> dict[str, list[float]]:
        """Those of the metrics that count something other than errors."""
        found: dict[str, list[float]] = {}
        for metric in (METRICS[name] for name in self.settings.traits.rates):
            if metric.count:
                pairs = [metric.count(self._heard(row, row.hypothesis or "")) for row in self.rows]
                found |= zip(metric.counts, map(list, zip(*pairs, strict=True)), strict=False)
        return found

    def out_of_reach(self, metric: Metric) -> list[str]:
        """The utterances on which even the reference itself would not get all that the metric counts."""
        if not metric.count or not metric.higher_is_better:
            return []
        counts = ((row, metric.count(self._heard(row, row.references.with_disfluency))) for row in self.rows)
        return [row.utterance.id for row, (got, out_of) in counts if got < out_of]

    def _heard(self, row: Scored, text: str) -> Heard:
        cells = dict(zip(self.settings.metric_columns, row.utterance.cells, strict=True))
        return Heard(text, cells, self.settings.text.hypothesis)

    @cached_property
    def metric_terms(self) -> dict[str, Terms]:
        metrics = {name: METRICS[name] for name in self.settings.traits.computed}
        counts = dict(zip(Counts._fields, self.counts.T, strict=True))
        counts |= {name: np.array(values, np.float64) for name, values in self.own_counts.items()}
        groups = []
        if self.settings.groups and any(metric.for_each_group for metric in metrics.values()):
            groups = large_groups(self.references.labels[0], [row.utterance.speaker for row in self.rows])
        return {name: metric.terms(counts, self.settings.averaging, groups) for name, metric in metrics.items()}

    @cached_property
    def estimates(self) -> dict[str, Estimate | None]:
        """Of each metric, on the whole split."""
        return self._estimates(self.metric_terms, self.references.units)

    def estimates_of_a_part(self, rows: list[int]) -> dict[str, Estimate | None]:
        """Without the metrics over groups, since a group's share of a part could be one person."""
        terms = {name: each.of(rows) for name, each in self.metric_terms.items() if not METRICS[name].for_each_group}
        return self._estimates(terms, self.references.units[rows])

    def _estimates(self, terms: Mapping[str, Terms], units: Units) -> dict[str, Estimate | None]:
        found = dict(zip(terms, estimate(list(terms.values()), units), strict=True))
        for name, each in found.items():
            if each and (self.settings.text.choices.cap_errors or METRICS[name].higher_is_better):
                found[name] = each._replace(ceiling=100)
        return found

    @cached_property
    def timed(self) -> list[rules.Streamed]:
        """The streamed utterances that have a record."""
        return [row for row in self.streamed if row.stream]

    @cached_property
    def times(self) -> Array:
        """Their TTFT-stable and TTLT in milliseconds, with NaN for one that does not count."""
        measured = [row.latency for row in self.timed if row.latency]
        return 1000 * np.array(
            [(each.ttft_stable, each.ttlt if each.ttlt >= 0 else None) for each in measured], np.float64
        )

    @cached_property
    def stream_terms(self) -> dict[str, Terms]:
        """Of each metric of those utterances."""
        followed = [row.words for row in self.timed if row.words]
        return {
            name: Terms(np.array([count(each) for each in followed], np.float64), METRICS[name].score)
            for name in STREAM_METRICS
            if followed and (count := METRICS[name].count_streamed)
        }

    @cached_property
    def stream_estimates(self) -> dict[str, Estimate]:
        """Of those metrics and of `latency_ms`. Where no onset is known there is neither latency."""
        units = number_units([(row.id, row.speaker) for row in self.timed])
        found = (
            dict(zip(self.stream_terms, estimate(list(self.stream_terms.values()), units), strict=True))
            if self.timed
            else {}
        )
        if any(row.speech_start is not None for row in self.timed):
            found["latency_ms"] = estimate_latency(self.times, units)
        return {name: each for name, each in found.items() if each}

    def edits(self) -> list[int]:
        """Substitutions, deletions and insertions of words before capping, against the references that counted."""
        kinds = [kind for row in self.rows for kind, _, _ in row.comparison.edits]
        return [kinds.count(kind) for kind in ("replace", "delete", "insert")]

    def evidence(self, ranked_cer: float | None = None) -> rules.Evidence:
        return rules.Evidence(self.split.name, len(self.rows), ranked_cer, self.streamed, self.settings.text)

    def rates(self) -> tuple[float, float]:
        """CER and WER, in percent."""
        cer, wer = rates(self.terms)
        if cer is None or wer is None:
            raise InputError(f"{self.split.manifest.path}: the references hold no words, so there is no rate.")
        return cer, wer


def evaluate(
    split: Transcripts, settings: Settings, track: Tracker = untracked, ready: ReferenceSet | None = None
) -> Evaluation:
    """`ready` saves normalizing the manifest's references again for each of many systems."""
    settings = settings.of_split(split.name)
    manifest, normalizer = split.manifest, settings.text
    ready = ready or prepare_references(manifest, settings, track)
    rows, streamed = [], {}
    for utterance, references in track(ready.scored, split.name):
        raw = split.hypotheses.get(utterance.id)
        hypothesis = normalizer.hypothesis(raw or "")
        fitted = references_of(utterance, manifest, normalizer, heard=hypothesis) if manifest.is_trn else references
        hypothesis = cut_runaway_output(hypothesis, fitted, normalizer)
        row = Scored(
            utterance, references, None if raw is None else hypothesis, compare(fitted, hypothesis, normalizer)
        )
        rows.append(row)
        if utterance.id in split.onsets:
            streamed[utterance.id] = _streamed(split, row, fitted, normalizer)
    if not settings.traits.runs_code and not normalizer.choices.markup and not normalizer.choices.cap_errors:
        rows = _with_jiwers_counts(rows)
    notices = list(ready.notices)
    if skipped := len(manifest.utterances) - len(rows):
        why = f"have no words once normalized, or are marked {IGNORED}"
        notices.append(Notice(f"{split.name}: {skipped:,} utterances {why}, and were left out."))
    return Evaluation(split, settings, ready, rows, [streamed[id_] for id_ in split.onsets if id_ in streamed], notices)


def _with_jiwers_counts(rows: list[Scored]) -> list[Scored]:
    compared = [row.comparison for row in rows]
    errors = (
        jiwers_word_errors([each.reference for each in compared], [each.hypothesis for each in compared])
        if rows
        else []
    )
    return [
        row._replace(comparison=each._replace(counts=each.counts._replace(word_errors=count)))
        for row, each, count in zip(rows, compared, errors, strict=True)
    ]


def _streamed(split: Transcripts, row: Scored, references: References, normalizer: Normalizer) -> rules.Streamed:
    utterance = row.utterance
    onset, stream = split.onsets[utterance.id], split.streams.get(utterance.id)
    known = (utterance.id, utterance.speaker, onset, references.without_disfluency, row.hypothesis)
    if not stream:
        return rules.Streamed(*known)
    given, audio_s = split.word_times.get(utterance.id, ()), stream.audio_end - stream.start
    require_within_the_clip(utterance.id, given, audio_s)
    spoken = [] if onset is None else words.spoken_words(references.with_disfluency, given, onset, audio_s, normalizer)
    measured = latency.measure(stream, onset, normalizer)
    # As written, the first word may be only a part of the normalized text's, as one letter of a word that is spelled.
    shown, *said = (
        counted_words(text, normalizer)[:1]
        for text in (
            normalizer.hypothesis(first_word(stream.final, normalizer)),
            normalizer.hypothesis(first_word(utterance.text or "", normalizer)),
            *references,
        )
    )
    first = None
    if measured.ttft_stable is not None and shown and any(said):
        first = FirstWord(measured.ttft_stable, shown[0], frozenset(chain(*said)))
    final = cut_runaway_output(normalizer.hypothesis(stream.final), references, normalizer)
    return rules.Streamed(*known, final, stream, measured, words.follow(stream, spoken, normalizer), first)
