"""How near `prepare` comes to known onsets, and how many clips and speakers it keeps. It needs espeak-ng."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import known_onsets
from asr_challenge.data.onsets.finder import BY_ALIGNMENT, BY_PITCH, Finder
from asr_scoring.settings import Settings
from known_onsets import Speech


class Accuracy(NamedTuple):
    clips: int
    errors_ms: list[float]  # Of the onsets that were kept. Above 0 is late.
    speakers: int
    speakers_kept: int

    @property
    def share_within_100_ms(self) -> float:
        return float(np.mean(np.abs(self.errors_ms) <= 100))


def measure(finder: Finder, method: str, speech: Iterable[Speech], condition: str, seed: int) -> Accuracy:
    random, errors_ms, speakers, kept = np.random.default_rng(seed), [], [], set()
    for each in speech:
        pcm, truth = known_onsets.with_lead(each.samples, condition, random)
        speakers.append(each.speaker)
        if onset := finder.find(pcm, Settings().text.reference(each.text).with_disfluency, method):
            errors_ms.append(1000 * (onset.seconds - truth))
            kept.add(each.speaker)
    return Accuracy(len(speakers), errors_ms, len(set(speakers)), len(kept))


def main() -> None:
    finder = Finder(english=True)
    english, others = list(known_onsets.english()) * 3, list(known_onsets.other_languages())
    for name, speech, method in ("English", english, BY_ALIGNMENT), ("Other languages", others, BY_PITCH):
        for condition in known_onsets.CONDITIONS:
            found = measure(finder, method, speech, condition, seed=2026)
            print(
                f"{name}, {condition}: kept {len(found.errors_ms)} of {found.clips} clips and {found.speakers_kept} of "
                f"{found.speakers} speakers; {found.share_within_100_ms:.0%} within 100 ms; median error "
                f"{np.median(found.errors_ms):+.0f} ms, from {min(found.errors_ms):+.0f} to {max(found.errors_ms):+.0f}"
            )


if __name__ == "__main__":
    main()
