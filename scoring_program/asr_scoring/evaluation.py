"""Scores one split: from references, hypotheses and streams to per-utterance results."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from . import latency, rules
from .accuracy import COMPARERS, Comparison
from .errors import InputError
from .inputs import Manifest, Utterance
from .intervals import Array, Units, number_units, rate_terms, rates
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


class Edits(NamedTuple):
    """Word edits before capping, against the reference that counted."""

    kinds: Counter[str]
    confusions: Counter[tuple[str, str]]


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

    @cached_property
    def edits(self) -> Edits:
        kinds, confusions = [], []
        for row in self.rows:
            if row.comparison.counts.word_errors:
                said, heard = row.comparison.reference.split(), row.comparison.hypothesis.split()
                for kind, i, j in cast(list[tuple[str, int, int]], Levenshtein.editops(said, heard).as_list()):
                    kinds.append(kind)
                    if kind == "replace":
                        confusions.append((said[i], heard[j]))
        return Edits(Counter(kinds), Counter(confusions))

    @cached_property
    def units(self) -> Units:
        """What an interval resamples: a number for each row's speaker."""
        return number_units([(row.utterance.id, row.utterance.speaker) for row in self.rows])

    @cached_property
    def has_speaker(self) -> NDArray[np.bool_]:
        return np.array([bool(row.utterance.speaker) for row in self.rows])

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
                latency=latency.measure(stream, speech_start, settings.normalizer) if stream else None,
            )
        )
    outcomes = rules.apply(settings, split.name, streamed) if streamed else []
    return Evaluation(split, settings, list(rows.values()), streamed, outcomes)
