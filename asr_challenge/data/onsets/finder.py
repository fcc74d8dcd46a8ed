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
_FALSE_START_S = 0.15  # The shortest.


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
        return outcome if isinstance(outcome := self.examine(pcm, normalized_text, method), Onset) else None

    def examine(self, pcm: bytes, normalized_text: str, method: str) -> Onset | str:
        """The onset, or why there is none."""
        if (detected := self._detector.onset(pcm)) is None:
            return "no speech was detected"
        if method == BY_ALIGNMENT:
            if not (words := self._aligned(pcm, normalized_text)):
                return "the transcript could not be aligned with the audio"
            second = words[0].start
            if (
                second > detected + _FALSE_START_S
            ):  # The transcript lacks what comes first, such as a repeated syllable.
                method = BY_PITCH
        if method == BY_PITCH:
            if not (start := voicing.find_start(pcm)):
                return "no sound has a pitch"
            second = start.speech
        if abs(second - detected) > AGREEMENT_S:
            return f"two estimates differ by more than {AGREEMENT_S} s"
        seconds = round((detected + second) / 2, 3)
        if voicing.is_loud_before(pcm, seconds):
            return "a loud sound comes before the first word, and may be a false start"
        return "the sound contradicts the estimates" if contradiction(pcm, seconds) else Onset(seconds, method)

    def word_times(self, pcm: bytes, normalized_text: str, onset: float) -> list[SpokenWord]:
        """Empty unless the alignment reaches the last word, and does not start before the onset."""
        words = self._aligned(pcm, normalized_text)
        is_whole = bool(words) and words[-1].text == normalized_text.split()[-1]
        return words if is_whole and words[0].start >= onset - _TOO_EARLY_S else []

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
