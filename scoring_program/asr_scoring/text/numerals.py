"""Spoken numbers as digits: Whisper's parser, given only the runs of words that it could change."""

import re
from fractions import Fraction
from functools import lru_cache
from itertools import groupby

from whisper_normalizer.english import EnglishNumberNormalizer

_PARSER = EnglishNumberNormalizer()
_NUMBER_WORDS: frozenset[str] = frozenset(_PARSER.words)
_TELLING_WORDS = _NUMBER_WORDS - {"and"}  # "and" only changes beside another number word.
ACTIVE_WORDS = _NUMBER_WORDS | {"a", "half", "st", "nd", "rd", "th", "s"}

_DIGIT = re.compile(r"\d")
_DIGIT_BY_LETTER = re.compile(r"[0-9](?:(?<=[a-z].)|[a-z]|\s+(?:st|nd|rd|th|s)\b)")
_DIGITS = re.compile(r"[-+$¢€£]?(\d+(?:\.\d+)?)")
_UNITS_AND_CENTS = re.compile(r"([€£$][0-9]+) (?:and )?¢([0-9]{1,2})\b")
_CENTS_ALONE = re.compile(r"[€£$]0.([0-9]{1,2})\b")  # The dot matches anything, as it does in Whisper's.


def to_digits(text: str, one: re.Pattern[str]) -> list[str]:
    """The words of `text`, with its numbers in digits. `one` matches a 1 that is to be a word, and any s after it."""
    has_digit = _DIGIT.search(text)
    if "half" in text or (has_digit and _DIGIT_BY_LETTER.search(text)):
        text = _PARSER.preprocess(text)
    words = text.split()
    if not has_digit and _TELLING_WORDS.isdisjoint(words):
        return words
    parsed: list[str] = []
    for numeric, group in groupby(words, _is_numeric if has_digit else _NUMBER_WORDS.__contains__):
        run = tuple(group)
        parsed += _parse(run) if numeric else run
    text = " ".join(parsed)
    if "¢" in text:
        text = _UNITS_AND_CENTS.sub(lambda match: f"{match[1]}.{int(match[2]):02d}", text)
    if "0" in text:
        text = _CENTS_ALONE.sub(lambda match: f"¢{int(match[1])}", text)
    return (one.sub(r"one\1", text) if "1" in text else text).split()


@lru_cache(maxsize=1 << 15)
def _is_numeric(word: str) -> bool:
    digits = _DIGITS.fullmatch(word)
    if not digits:
        return word in _NUMBER_WORDS
    try:
        Fraction(digits[1])
    except ValueError:  # Past Python's limit of 4,300 digits: it stays as written.
        return False
    return True


@lru_cache(maxsize=1 << 13)
def _parse(run: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return tuple(_PARSER.process_words(list(run)))
    except ValueError:  # The words multiply out past the same limit.
        return run
