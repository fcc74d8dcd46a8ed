"""Scores one split: from references, hypotheses and streams to per-utterance results."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from rapidfuzz.distance import Levenshtein

from . import latency, rules
from .accuracy import COMPARERS, Comparison
from .errors import InputError
from .inputs import Manifest, Utterance
from .intervals import Array, rate_terms, rates
from .normalizers import NORMALIZERS, References
from .settings import Settings

Tracker = Callable[[Collection[Utterance], str], Iterable[Utterance]]


def untracked(utterances: Collection[Utterance], split: str) -> Iterable[Utterance]:
    return utterances


class Scored(NamedTuple):
    utterance: Utterance
    references: References
    hypothesis: str | None
    comparison: Comparison

    @property
    def edits(self) -> list[tuple[str, int, int]]:
        """Each word edit's kind, and its place in the reference and in the hypothesis."""
        if not self.comparison.counts.word_errors:
            return []
        edits = Levenshtein.editops(self.comparison.reference.split(), self.comparison.hypothesis.split())
        return cast(list[tuple[str, int, int]], edits.as_list())


@dataclass(frozen=True)
class Split:
    """What was read for one split. Without streams, it is scored for accuracy alone."""

    name: str
    manifest: Manifest
    hypotheses: Mapping[str, str]
    onsets: Mapping[str, float] = field(default_factory=dict)
    streams: Mapping[str, latency.Stream] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    split: Split
    settings: Settings
    rows: list[Scored]
    streamed: list[rules.Streamed]
    outcomes: list[rules.Outcome]

    @cached_property
    def terms(self) -> Array:
        counts = np.array([row.comparison.counts for row in self.rows], dtype=np.float64).reshape(-1, 4)
        return rate_terms(counts, self.settings.averaging)

    def rates(self) -> tuple[float, float]:
        """CER and WER, in percent."""
        cer, wer = rates(self.terms)
        if cer is None or wer is None:
            raise InputError(f"{self.split.manifest.path}: the references hold no words, so there is no rate.")
        return cer, wer

    def digest(self) -> str:
        """Names the ids and references, whatever their order or file format."""
        lines = ["\t".join((row.utterance.id, *row.references)) for row in self.rows]
        return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]


def evaluate(split: Split, settings: Settings, track: Tracker = untracked) -> Evaluation:
    normalize, compare = NORMALIZERS[settings.normalizer].hypothesis, COMPARERS[settings.normalizer]
    rows = {}
    for utterance in track(split.manifest.utterances.values(), split.name):
        references = split.manifest.references(utterance, settings.normalizer)
        raw = split.hypotheses.get(utterance.id)
        hypothesis = None if raw is None else normalize(raw)
        rows[utterance.id] = Scored(utterance, references, hypothesis, compare(references, hypothesis or ""))
    streamed = []
    for name, speech_start in split.onsets.items():
        stream = split.streams.get(name)
        streamed.append(
            rules.Streamed(
                name,
                speech_start,
                rows[name].references.without_disfluency,
                pass1=rows[name].hypothesis,
                pass2=normalize(stream.final) if stream else None,
                stream=stream,
                latency=latency.measure(stream, speech_start) if stream else None,
            )
        )
    outcomes = rules.apply(settings.rules, split.name, streamed) if streamed else []
    return Evaluation(split, settings, list(rows.values()), streamed, outcomes)
