"""Forced alignment of English, with the model that comes with pocketsphinx."""

import re
import unicodedata
from itertools import accumulate

from asr_scoring.interface.reading import SpokenWord

_FRAMES_A_SECOND = 100
# Far wider than for recognition. With one sentence to follow, that is cheap, and loses fewer slow or noisy speakers.
_BEAM = 1e-100
_DIGITS = "zero one two three four five six seven eight nine".split()
# Enough to hold an unknown word's place, such as a name's.
_PHONES = {
    "a": "AE", "b": "B", "c": "K", "d": "D", "e": "EH", "f": "F", "g": "G", "h": "HH", "i": "IH", "j": "JH", "k": "K",
    "l": "L", "m": "M", "n": "N", "o": "AA", "p": "P", "q": "K", "r": "R", "s": "S", "t": "T", "u": "AH", "v": "V",
    "w": "W", "x": "K S", "y": "IY", "z": "Z", "ch": "CH", "sh": "SH", "th": "TH", "ph": "F",
}  # fmt: skip


class Aligner:
    def __init__(self) -> None:
        import pocketsphinx

        self._decoder = pocketsphinx.Decoder(
            lm=None, bestpath=False, beam=_BEAM, wbeam=_BEAM, pbeam=_BEAM, loglevel="FATAL"
        )

    def align(self, pcm: bytes, normalized_text: str) -> list[SpokenWord]:
        """The text's words, as far as they can be aligned with the audio."""
        # A number is aligned digit by digit, so one word may be several pieces.
        pieces = [(word, found) for word in normalized_text.split() if (found := self._known_words(word))]
        if not (words := [piece for _, found in pieces for piece in found]):
            return []
        self._decoder.set_align_text(" ".join(words))
        self._decoder.reinit_feat()  # Or its estimate of the noise would carry over from the last clip.
        self._decoder.start_utt()
        self._decoder.process_raw(pcm, full_utt=True)
        self._decoder.end_utt()
        segments = [each for each in self._decoder.seg() or () if each.word.partition("(")[0] in words]
        return [
            SpokenWord(
                word,
                segments[end - len(found)].start_frame / _FRAMES_A_SECOND,
                (segments[min(end, len(segments)) - 1].end_frame + 1) / _FRAMES_A_SECOND,
            )
            for (word, found), end in zip(pieces, accumulate(len(found) for _, found in pieces), strict=True)
            if end - len(found) < len(segments)
        ]

    def _known_words(self, text: str) -> list[str]:
        plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
        words = [_DIGITS[int(word)] if word.isdigit() else word for word in re.findall(r"\d|[a-z]+(?:'[a-z]+)?", plain)]
        for word in words:
            if not self._decoder.lookup_word(word):
                phones = [_PHONES[letters] for letters in re.findall("[cstp]h|[a-z]", re.sub(r"(.)\1", r"\1", word))]
                self._decoder.add_word(word, " ".join(phones), update=False)
        return words
