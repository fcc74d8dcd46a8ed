"""What a normalizer is."""

import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import regex

from . import markup
from .language import Language

UNK = "unk"  # A word that the transcribers could not make out.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NO_BRACKETS = str.maketrans("(){}", "    ")
_PILE_OF_MARKS = regex.compile(r"(\p{M}{255})\p{M}+")


class References(NamedTuple):
    with_disfluency: str
    without_disfluency: str


class Choices(NamedTuple):
    """The settings of these names. Each normalizer has its usual ones."""

    markup: bool = False  # A reference then has two forms, of which the better counts, and its `unk` matches any word.
    cap_errors: bool = False  # An utterance's errors stop at its reference's length, and runaway output is cut.
    fold_spellings: bool = False
    replacements: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Normalizer:
    hypothesis: Callable[[str], str]
    choices: Choices
    description: str  # For participants, in Markdown.
    language: Language | None = None  # If its output depends on that.
    marked_up: Callable[[str], References] | None = None  # If it reads markup in its own way.
    words: Callable[[str], list[str]] | None = None  # If that is faster than splitting its output.
    takes_normalized_columns: bool = False  # Whether a manifest's norm_text columns hold this normalizer's output.
    english_only: bool = False
    counts_spaces: bool = True  # Otherwise the spaces in its output only mark the words, and CER leaves them out.
    skips_empty_references: bool = False
    opens_a_dropped_passage: str = ""  # Such as the brackets whose contents it removes.
    replaced: Callable[[str], str] = str  # Applies the replacements to its output.

    def reference(self, text: str) -> References:
        if not self.choices.markup:
            normalized = self.hypothesis(text)
            return References(normalized, normalized)
        if self.marked_up:
            return self.marked_up(text)
        kept, dropped = (each.replace("( :", " ").translate(_NO_BRACKETS) for each in markup.expand(text))
        return References(self.hypothesis(kept), self.hypothesis(dropped))


def lower_ascii(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def to_nfc(text: str) -> str:
    if text.isascii():
        return text
    if len(text) > 255:  # NFC takes quadratic time over one letter's marks.
        text = _PILE_OF_MARKS.sub(r"\1", text)
    return unicodedata.normalize("NFC", text)
