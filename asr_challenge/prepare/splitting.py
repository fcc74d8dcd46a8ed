"""Divides speakers among splits, so that each split gets its share of the hours, of the speakers and of each group."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_TRIALS = 20_000  # Of moving one speaker, or swapping two.
# An imbalance in the total hours weighs as much as this many times the same imbalance within one group.
_WEIGHT_OF_ALL_HOURS = 4
_WEIGHT_OF_SPEAKER_COUNTS = 0.5


class Recorded(NamedTuple):
    """One utterance."""

    speaker: str
    seconds: float
    groups: tuple[str, ...]  # Its label in each group column.


def divide(
    utterances: Sequence[Recorded], shares: Mapping[str, float], seed: int, settled: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Each speaker's split. There must be as many speakers as splits, and every split gets one.

    Speakers who are `settled` stay in their splits, and the others even out what those leave.
    """
    settled, names = settled or {}, list(shares)
    speakers, amounts = _amounts(utterances)
    chance = random.Random(seed)
    wanted = np.array(list(shares.values())) / sum(shares.values())
    excess = -np.outer(wanted, amounts.sum(axis=0))  # What each split has, less what it should have.

    def cost_of_adding(split: int, amount: NDArray[np.float64]) -> float:
        return float((2 * excess[split] + amount) @ amount / wanted[split])

    # Large speakers come first, roughly, since small ones can even out what those leave.
    order = sorted(range(len(speakers)), key=lambda speaker: -amounts[speaker, 0] * chance.uniform(0.5, 1.5))
    place, sizes = [0] * len(speakers), [0] * len(shares)
    for speaker in (each for each in order if speakers[each] in settled):
        place[speaker] = names.index(settled[speakers[speaker]])
        excess[place[speaker]] += amounts[speaker]
        sizes[place[speaker]] += 1
    order = [speaker for speaker in order if speakers[speaker] not in settled]
    for left, speaker in zip(range(len(order), 0, -1), order, strict=True):
        empty = [split for split, size in enumerate(sizes) if not size]
        choices = empty if len(empty) >= left else range(len(shares))
        place[speaker] = min(choices, key=lambda split: cost_of_adding(split, amounts[speaker]))
        excess[place[speaker]] += amounts[speaker]
        sizes[place[speaker]] += 1
    for _ in range(min(_TRIALS, 20 * len(speakers) ** 2)):
        first, second = chance.randrange(len(speakers)), chance.randrange(len(speakers))
        if speakers[first] in settled or speakers[second] in settled:
            continue
        source, target = place[first], place[second]
        is_swap = sizes[source] == 1 or chance.random() < 0.5
        amount = amounts[first] - amounts[second] if is_swap else amounts[first]
        if source != target and cost_of_adding(target, amount) + cost_of_adding(source, -amount) < -1e-12:
            excess[target] += amount
            excess[source] -= amount
            place[first] = target
            if is_swap:
                place[second] = source
            else:
                sizes[source], sizes[target] = sizes[source] - 1, sizes[target] + 1
    return {speaker: names[split] for speaker, split in zip(speakers, place, strict=True)}


def _amounts(utterances: Sequence[Recorded]) -> tuple[list[str], NDArray[np.float64]]:
    """A row for each speaker: their part of all hours and of each group's, then likewise of the speakers."""
    seconds: dict[tuple[str, tuple[int, str]], float] = defaultdict(float)
    everyone = (-1, "")
    for utterance in utterances:
        for group in (everyone, *enumerate(utterance.groups)):
            seconds[utterance.speaker, group] += utterance.seconds
    speakers = {name: number for number, name in enumerate(sorted({speaker for speaker, _ in seconds}))}
    groups = {group: number for number, group in enumerate(sorted({group for _, group in seconds}))}
    hours = np.zeros((len(speakers), len(groups)))
    for (speaker, group), amount in seconds.items():
        hours[speakers[speaker], groups[group]] = amount
    counts = (hours > 0) / (hours > 0).sum(axis=0)
    hours /= hours.sum(axis=0)
    hours[:, groups[everyone]] *= _WEIGHT_OF_ALL_HOURS**0.5
    return list(speakers), np.hstack([hours, counts * _WEIGHT_OF_SPEAKER_COUNTS**0.5])
