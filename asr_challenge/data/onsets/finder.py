"""An onset counts only if two independent estimates agree, since one that is too late gets honest systems rejected."""

import zlib
from typing import NamedTuple

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import SpokenWord

from . import voicing
from .aligner import Aligner
from .detector import Detector

AGREEMENT_S = 0.1
BY_ALIGNMENT, BY_PITCH, SUPPLIED = "alignment and voice detector", "pitch and voice detector", "the corpus"
# How far the signal must be from an onset to contradict it.
_TOO_LATE_S = 0.25
_TOO_EARLY_S = 0.3


class Onset(NamedTuple):
    seconds: float
    source: str


class Finder:
    def __init__(self, english: bool) -> None:
        self._alignments: dict[tuple[int, str], list[SpokenWord]] = {}
        try:
            self._detector = Detector()
            self._aligner = Aligner() if english else None
        except ImportError:
            raise InputError(
                "Finding onsets takes the extra [prepare]. In your clone, run: pip install '.[prepare]'"
            ) from None

    @property
    def methods(self) -> list[str]:
        """The best first. An aligner fails most for the least clear speakers, who must not be left out for that."""
        return [BY_ALIGNMENT, BY_PITCH] if self._aligner else [BY_PITCH]

    def find(self, pcm: bytes, normalized_text: str, method: str) -> Onset | None:
        if (detected := self._detector.onset(pcm)) is None:
            return None
        if method == BY_ALIGNMENT:
            second = next((word.start for word in self._aligned(pcm, normalized_text)), None)
        else:
            second = start.speech if (start := voicing.find_start(pcm)) else None
        if second is None or abs(second - detected) > AGREEMENT_S:
            return None
        seconds = round((detected + second) / 2, 3)
        return None if contradiction(pcm, seconds) else Onset(seconds, method)

    def word_times(self, pcm: bytes, normalized_text: str, onset: float) -> list[SpokenWord]:
        """Empty unless the alignment reaches the last word, and starts at the onset."""
        words = self._aligned(pcm, normalized_text)
        is_whole = bool(words) and words[-1].text == normalized_text.split()[-1]
        return words if is_whole and abs(words[0].start - onset) <= _TOO_EARLY_S else []

    def _aligned(self, pcm: bytes, normalized_text: str) -> list[SpokenWord]:
        if (key := (zlib.crc32(pcm), normalized_text)) not in self._alignments:
            self._alignments[key] = self._aligner.align(pcm, normalized_text) if self._aligner else []
        return self._alignments[key]


def contradiction(pcm: bytes, onset: float) -> str:
    """How the audio shows that this onset is wrong. Empty if it does not. It needs no model."""
    if not (start := voicing.find_start(pcm)):
        return ""
    if start.voice < onset - _TOO_LATE_S:
        return f"the onset is {onset:g} s, but a voice is heard from {start.speech:g} s"
    if start.speech > onset + _TOO_EARLY_S and voicing.is_silent(pcm, onset, onset + _TOO_EARLY_S):
        return f"the onset is {onset:g} s, but it is silent there, and a voice is first heard at {start.speech:g} s"
    return ""
