"""An utterance whose audio is known to be usable."""

from dataclasses import dataclass
from pathlib import Path

from ..data import audio
from ..data.audio import Segment
from .corpora.entries import Entry


@dataclass(frozen=True)
class Clip:
    entry: Entry
    seconds: float
    path: Path  # Where its audio is for now.
    segment: Segment | None = None  # Only if that is still the corpus's own recording.

    def pcm(self) -> bytes:
        return audio.pcm(self.path, self.segment)
