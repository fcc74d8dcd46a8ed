"""How much a system gains by listening: its transcripts against their own references, and against others."""

import zlib
from collections.abc import Sequence
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from ..documents import Listening

LEAST_GAIN = 5  # In points of CER.
_LEAST_REFERENCES = 6  # Different ones.
_MAX_CHARACTERS = 2000  # Of one text. The time grows with the square.


def listening(pairs: Sequence[tuple[str, str]]) -> Listening | None:
    """From normalized references and hypotheses. None with too few.

    Each reference is also scored against the transcript of an utterance that is about as long and has other words.
    Text that only fits the length of the audio does as well there. Many speakers may read the same sentence.
    """
    cut = ((said[:_MAX_CHARACTERS], heard[:_MAX_CHARACTERS]) for said, heard in pairs if said)
    in_order = sorted(cut, key=lambda pair: (len(pair[0]), zlib.crc32(pair[0].encode()), pair))
    texts = [(said, [heard for _, heard in same]) for said, same in groupby(in_order, key=lambda pair: pair[0])]
    if len(texts) < _LEAST_REFERENCES:
        return None
    length = own = other = 0
    for (said, transcripts), (_, others) in zip(texts, [*texts[1:], texts[-2]], strict=True):
        for number, heard in enumerate(transcripts):
            length += len(said)
            own += min(len(said), Levenshtein.distance(said, heard))
            other += min(len(said), Levenshtein.distance(said, others[number % len(others)]))
    cer, mismatched = 100 * own / length, 100 * other / length
    return Listening(cer=cer, mismatched_cer=mismatched, is_suspect=mismatched - cer < LEAST_GAIN)
