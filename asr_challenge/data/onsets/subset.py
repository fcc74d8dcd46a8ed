"""Chooses a split's streaming subset: about 100 clips with trusted onsets, spread over its speakers and groups."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from .finder import SUPPLIED, Onset

SIZE = 100
SHORTEST_S, LONGEST_S = 3, 30
_FAILURES_IN_A_ROW = 12  # Then a method is given up for that speaker. With few speakers, each gets more tries.


class Candidate(NamedTuple):
    id: str
    speaker: str
    groups: tuple[str, ...]
    seconds: float
    supplied: float | None  # An onset that the corpus gives.


class Subset(NamedTuple):
    onsets: dict[str, Onset]
    without_onsets: list[str]  # The speakers for whom none could be trusted.
    failures: Mapping[str, str] = {}  # Why a clip that was tried got none, by its id.


Estimator = Callable[[str, str], Onset | None]  # From a clip's id and a method.


def choose(candidates: Sequence[Candidate], methods: Sequence[str], estimate: Estimator, seed: int) -> Subset:
    """Speakers take turns, so all have one clip before any has two. Only the clips that come up are examined."""
    chance = random.Random(seed)
    by_speaker = defaultdict(list)
    for candidate in chance.sample(sorted(candidates), len(candidates)):
        by_speaker[candidate.speaker].append(candidate)
    tries = max(_FAILURES_IN_A_ROW, SIZE // max(1, len(by_speaker)))
    turns = {name: _trusted(by_speaker[name], methods, estimate, tries) for name in _spread(by_speaker, chance)}
    onsets: dict[str, Onset] = {}
    heard, without_onsets = set(), []
    while turns and len(onsets) < SIZE:
        for speaker in list(turns):
            if found := next(turns[speaker], None):
                onsets[found[0]] = found[1]
                heard.add(speaker)
            else:
                del turns[speaker]
                if speaker not in heard:
                    without_onsets.append(speaker)
            if len(onsets) == SIZE:
                break
    return Subset(onsets, sorted(without_onsets))


def _spread(by_speaker: dict[str, list[Candidate]], chance: random.Random) -> list[str]:
    """An order in which any first part has every group, and has them in proportion.

    Speakers whose onsets the corpus gives come first in their group.
    """
    by_groups = defaultdict(list)
    for speaker in chance.sample(sorted(by_speaker), len(by_speaker)):
        by_groups[by_speaker[speaker][0].groups].append(speaker)
    places: dict[str, float] = {}
    for speakers in by_groups.values():
        speakers.sort(key=lambda speaker: all(clip.supplied is None for clip in by_speaker[speaker]))
        places |= {speaker: number / len(speakers) for number, speaker in enumerate(speakers)}
    return sorted(places, key=places.__getitem__)


def _trusted(
    clips: list[Candidate], methods: Sequence[str], estimate: Estimator, tries: int
) -> Iterator[tuple[str, Onset]]:
    """A lesser method, or a clip of another length, is used only for a speaker who would otherwise have no clip."""
    usual = [clip for clip in clips if SHORTEST_S <= clip.seconds <= LONGEST_S]
    others = [clip for clip in clips if not SHORTEST_S <= clip.seconds <= LONGEST_S]
    for pool in usual, sorted(others, key=lambda clip: clip.seconds > LONGEST_S):
        supplied = [(clip.id, Onset(clip.supplied, SUPPLIED)) for clip in pool if clip.supplied is not None]
        yield from supplied
        has_a_clip = bool(supplied)
        for method in methods:
            unknown = (clip for clip in pool if clip.supplied is None)
            estimates = ((clip.id, estimate(clip.id, method)) for clip in unknown)
            while found := next(((id_, onset) for id_, onset in islice(estimates, tries) if onset), None):
                has_a_clip = True
                yield found
            if has_a_clip:
                return
        if has_a_clip:
            return
