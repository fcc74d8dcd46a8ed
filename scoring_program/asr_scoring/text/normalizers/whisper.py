"""The `whisper` normalizer: Whisper's own for English, step for step. A property test holds it to the library's."""

import re

from ..english import (
    FILLERS,
    WHISPER,
    Stripper,
    apply,
    rewrite,
    skipping_ordinary_words,
    without_commas_in_numbers,
    without_stray_symbols,
)
from ..language import Language
from ..normalizer import Choices, Normalizer
from ..numerals import to_digits

USUAL = Choices()

_CONTRACTIONS = [rewrite(*entry) for entry in WHISPER.replacers.items()]
_WITHOUT_APOSTROPHE = [each for each in _CONTRACTIONS if "'" not in each.literal]
_SPELLINGS: dict[str, str] = WHISPER.standardize_spellings.mapping
_STRIPPER = Stripper(keep=".%$¢€£")
# The closer is optional so that an unclosed bracket is passed once, not once for each opener after it.
_IN_BRACKETS = re.compile(r"[<\[][^>\]]*([>\]])?")
_IN_PARENTHESES = re.compile(r"\([^)]+(\))?")
_SPACE_BEFORE_APOSTROPHE = re.compile(r"(?<!\s)\s+'")
_DOT = re.compile(r"\.([^0-9]|$)")
_SYMBOL = re.compile(r"[.$¢€£%]")
_ONE = re.compile(r"\b1(s?)\b")


def _normalize(text: str) -> str:
    text = text.lower()
    if "[" in text or "<" in text:
        text = _IN_BRACKETS.sub(_if_closed, text)
    if "(" in text:
        text = _IN_PARENTHESES.sub(_if_closed, text)
    if "'" in text:  # This step reaches across words, so it cannot wait.
        text = _SPACE_BEFORE_APOSTROPHE.sub("'", apply(FILLERS, text))
    return _word_by_word(text)


def _if_closed(found: re.Match[str]) -> str:
    return "" if found[1] else found[0]


def _later_steps(text: str) -> str:
    text = apply(_CONTRACTIONS if "'" in text else _WITHOUT_APOSTROPHE, apply(FILLERS, text))
    text = without_commas_in_numbers(text)
    words = to_digits((_DOT.sub(r" \1", text) if "." in text else text).translate(_STRIPPER), _ONE)
    text = " ".join(map(_SPELLINGS.get, words, words))
    return without_stray_symbols(text) if _SYMBOL.search(text) else text


_word_by_word = skipping_ordinary_words(_later_steps, r"[{\"]*([a-z]+)\.?[},?!:;\"-]*", _CONTRACTIONS, _SPELLINGS)


def make(language: Language, choices: Choices) -> Normalizer:
    return Normalizer(
        hypothesis=_normalize,
        choices=choices,
        english_only=True,
        skips_empty_references=True,
        opens_a_dropped_passage="<[(",
        description=(
            "Your text and the reference transcript both go through Whisper's English normalizer. Case, punctuation, "
            "fillers, anything in brackets, contractions, the way numbers are written and British spellings make no "
            "difference. An utterance whose reference is then empty is not scored."
        ),
    )
