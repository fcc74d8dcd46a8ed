"""Runs on part of the data: a sample for --limit, or the clips of --ids."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from asr_scoring.interface.reading import Manifest, Utterance

STREAMED_WITHOUT_ONSETS = 100


@dataclass(frozen=True)
class Selection:
    limit: int | None = None  # For each split.
    ids: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.limit or self.ids)

    def __str__(self) -> str:
        return f"--ids {','.join(self.ids)}" if self.ids else f"--limit {self.limit}" if self.limit else ""

    def choose(self, manifest: Manifest, streamed: Collection[str]) -> Collection[str]:
        """Few utterances are streamed, so up to half of a sample's places go to those, or it might have no latency."""
        if not self.limit:
            return set(self.ids) if self.ids else manifest.utterances.keys()
        utterances = manifest.utterances.values()
        timed = in_fair_order(each for each in utterances if each.id in streamed)
        others = in_fair_order(each for each in utterances if each.id not in streamed)
        places = max(-(-self.limit // 2), round(self.limit * len(timed) / len(utterances)), self.limit - len(others))
        return {*timed[:places], *others[: self.limit - len(timed[:places])]}


def in_fair_order(utterances: Iterable[Utterance]) -> list[str]:
    """Any first part has each speaker in proportion. It follows from the ids alone, and so is repeatable."""
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance.id)
    places = {
        id_: (number + _chance(speaker)) / len(ids)
        for speaker, ids in by_speaker.items()
        for number, id_ in enumerate(sorted(ids, key=_chance))
    }
    return sorted(places, key=lambda id_: (places[id_], id_))


def _chance(name: str) -> float:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:6]) / 2**48
