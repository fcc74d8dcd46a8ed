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

from .errors import InputError, first_few
from .measures import latency, rules
from .measures.accuracy import Comparison, comparer
from .measures.intervals import Array, Units, number_units, rate_terms, rates
from .reading.manifests import NORMALIZED, Manifest, Utterance
from .reading.partials import Stream
from .settings import Settings
from .text.normalizer import Normalizer, References
from .text.normalizers import NORMALIZERS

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
class Transcripts:
    """What was read for one split. Without streams, it is scored for accuracy alone."""

    name: str
    manifest: Manifest
    hypotheses: Mapping[str, str]
    onsets: Mapping[str, float] = field(default_factory=dict)
    streams: Mapping[str, Stream] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    split: Transcripts
    settings: Settings
    rows: list[Scored]
    streamed: list[rules.Streamed]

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


def references_of(utterance: Utterance, manifest: Manifest, normalizer: Normalizer) -> References:
    try:
        if utterance.normalized and normalizer.takes_normalized_columns:
            if len(utterance.normalized) == 1:
                raise InputError(f"give both of the columns {first_few(NORMALIZED)}, or neither")
            return References(*utterance.normalized)
        if utterance.text is None:
            raise InputError(f"there is no column 'text', which the {normalizer.name} normalizer needs")
        return normalizer.reference(utterance.text)
    except InputError as error:
        raise InputError(f"{manifest.where(utterance)}: {error}.") from None


def evaluate(split: Transcripts, settings: Settings, track: Tracker = untracked) -> Evaluation:
    normalizer = NORMALIZERS[settings.normalizer]
    normalize, compare = normalizer.hypothesis, comparer(normalizer)
    rows = {}
    for utterance in track(split.manifest.utterances.values(), split.name):
        references = references_of(utterance, split.manifest, normalizer)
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
                latency=latency.measure(stream, speech_start, normalizer) if stream else None,
            )
        )
    return Evaluation(split, settings, list(rows.values()), streamed)
