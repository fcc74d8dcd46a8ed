"""An utterance whose audio is known to be usable."""

import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data import audio
from ..data.segments import Segment
from .corpora.entries import Entry

_LOUDEST_SILENCE = 8  # Of 32,768. Dither stays below it.
_GLANCE = 4000  # Samples.


@dataclass(frozen=True)
class Clip:
    entry: Entry
    seconds: float
    path: Path  # Where its audio is for now.
    segment: Segment | None = None  # Only if that is still the corpus's own recording.

    def pcm(self) -> bytes:
        return audio.pcm(self.path, self.segment)

    def is_silent(self) -> bool:
        if not self.segment and (samples := audio.samples_if_ready(self.path)):
            with wave.open(str(self.path)) as file:  # Nearly always, a glance at the middle settles it.
                file.setpos(samples // 2)
                if _has_sound(file.readframes(_GLANCE)):
                    return False
        return not _has_sound(self.pcm())


def _has_sound(pcm: bytes) -> bool:
    samples = np.frombuffer(pcm, "<i2")
    return bool(((samples > _LOUDEST_SILENCE) | (samples < -_LOUDEST_SILENCE)).any())
