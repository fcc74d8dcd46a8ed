"""What a normalizer is."""

import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import regex

UNK = "unk"  # A word that the transcribers could not make out.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_PILE_OF_MARKS = regex.compile(r"(\p{M}{255})\p{M}+")


class References(NamedTuple):
    with_disfluency: str
    without_disfluency: str


@dataclass(frozen=True, eq=False)
class Normalizer:
    hypothesis: Callable[[str], str]
    reference: Callable[[str], References]
    # SAPC2's comparison takes the better of two references, lets `unk` match any word, and caps an utterance's errors
    # at its reference's length. The other is jiwer's, which does none of these.
    compares_as_sapc2: bool
    description: str  # For participants, in Markdown.
    takes_normalized_columns: bool = False  # Whether a manifest's norm_text columns hold this normalizer's output.
    english_only: bool = False
    follows_the_language: bool = False
    counts_spaces: bool = True  # Otherwise the spaces in its output only mark the words, and CER leaves them out.
    skips_empty_references: bool = False
    may_drop_long_passages: bool = False  # Such as all that stands between two brackets.


def lower_ascii(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def to_nfc(text: str) -> str:
    if text.isascii():
        return text
    if len(text) > 255:  # NFC takes quadratic time over one letter's marks.
        text = _PILE_OF_MARKS.sub(r"\1", text)
    return unicodedata.normalize("NFC", text)


def one_reference(normalize: Callable[[str], str]) -> Callable[[str], References]:
    """For a normalizer that knows no markup, and so treats references as it does hypotheses."""

    def reference(text: str) -> References:
        normalized = normalize(text)
        return References(normalized, normalized)

    return reference
