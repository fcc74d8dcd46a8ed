"""What a normalizer is."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

UNK = "unk"  # A word that the transcribers could not make out.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class References(NamedTuple):
    with_disfluency: str
    without_disfluency: str


@dataclass(frozen=True, eq=False)
class Normalizer:
    name: str
    hypothesis: Callable[[str], str]
    reference: Callable[[str], References]
    # SAPC2's comparison takes the better of two references, lets `unk` match any word, and caps an utterance's errors
    # at its reference's length. The other is jiwer's, which does none of these.
    compares_as_sapc2: bool
    description: str  # For participants, in Markdown.
    takes_normalized_columns: bool = False  # Whether a manifest's norm_text columns hold this normalizer's output.


def lower_ascii(text: str) -> str:
    return text if text.islower() else text.translate(_ASCII_LOWER)
