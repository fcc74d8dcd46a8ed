"""A split's normalized references, and all else about it that is the same for every system."""

import hashlib
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import Notice
from .measures.intervals import Units, number_units
from .reading.columns import is_ignored
from .reading.manifests import Manifest, Utterance
from .references import check_references, references_of
from .settings import Settings
from .text.normalizer import References

T = TypeVar("T")
SAMPLE_SIZE = 1000


class Tracker(Protocol):
    """Shows progress."""

    def __call__(self, items: Collection[T], label: str, /) -> Iterable[T]: ...


def untracked(items: Collection[T], label: str) -> Iterable[T]:
    return items


@dataclass(frozen=True)
class ReferenceSet:
    manifest: Manifest
    texts: list[References]  # In the manifest's order. Where there are alternatives, these take the shortest.
    skips_empty: bool
    notices: list[Notice]

    @cached_property
    def scored(self) -> list[tuple[Utterance, References]]:
        """The arrays below have a number for each of these."""
        pairs = zip(self.manifest.utterances.values(), self.texts, strict=True)
        return [pair for pair in pairs if not is_ignored(pair[0].text) and (any(pair[1]) or not self.skips_empty)]

    @cached_property
    def units(self) -> Units:
        """What an interval resamples: a number for each speaker."""
        return number_units([(utterance.id, utterance.speaker) for utterance, _ in self.scored])

    @cached_property
    def has_speaker(self) -> NDArray[np.bool_]:
        return np.array([bool(utterance.speaker) for utterance, _ in self.scored])

    @cached_property
    def words(self) -> NDArray[np.intp]:
        """In the reference without disfluencies."""
        return np.array([texts.without_disfluency.count(" ") + 1 for _, texts in self.scored], dtype=np.intp)

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        """For each group column."""
        return list(zip(*(utterance.groups for utterance, _ in self.scored), strict=True))

    @cached_property
    def sample(self) -> list[int]:
        """Row numbers, for checks that need only some utterances. Nobody without the references can tell which."""
        keys = [zlib.crc32(f"{utterance.id} {texts[0]}".encode(errors="replace")) for utterance, texts in self.scored]
        return sorted(range(len(keys)), key=keys.__getitem__)[:SAMPLE_SIZE]

    @cached_property
    def digest(self) -> str:
        """Names the ids and references, whatever their order or file format."""
        lines = ["\t".join((utterance.id, *texts)) for utterance, texts in self.scored]
        return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:12]


def prepare_references(manifest: Manifest, settings: Settings, track: Tracker = untracked) -> ReferenceSet:
    notices, normalizer = check_references(manifest, settings), settings.text
    utterances = track(manifest.utterances.values(), "Normalizing the references")
    texts = [references_of(utterance, manifest, normalizer) for utterance in utterances]
    return ReferenceSet(manifest, texts, normalizer.skips_empty_references, notices)
