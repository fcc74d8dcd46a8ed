"""Numbers in words as digits, in the languages that the text2num library knows.

Ordinals stay as they are, since they have endings that digits do not show. So does a lone 1, which is also the article.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from .language import Language

ONE = {"da": "en", "de": "eins", "en": "one", "es": "uno", "fr": "un", "it": "uno", "nl": "een", "pt": "um"}
_DIGITS = re.compile(r"\d{1,9}([.,]\d{1,9})?")
_MULTIPLIER = re.compile("1(000)+")


class _Token(NamedTuple):
    """A word, as the library takes it."""

    word: str

    def text(self) -> str:
        return self.word

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return False


def to_digits(language: Language) -> Callable[[list[str]], list[str]]:
    """For words without punctuation."""
    from text_to_num import alpha2digit, find_numbers

    one = ONE[language.code]
    ordinary: set[str] = set()

    def is_a_number(word: str) -> bool:
        if word in ordinary:
            return False
        if word != "1" and alpha2digit(word.encode(errors="replace").decode(), language.code, 0) == word:
            ordinary.add(word)
            return False
        return True

    @lru_cache(maxsize=1 << 15)
    def converted(words: tuple[str, ...]) -> list[str]:
        result = [one if word == "1" else word for word in words]
        tokens = [_Token(word.encode(errors="replace").decode()) for word in words]
        for found in reversed(find_numbers(tokens, language.code, 0)):
            start, digits = found.start, found.text.replace(",", ".").replace(".", language.decimal_sign)
            if start and _MULTIPLIER.fullmatch(digits) and _DIGITS.fullmatch(words[start - 1]):  # As in "2 million".
                start, digits = (
                    start - 1,
                    f"{(Decimal(words[start - 1].replace(',', '.')) * int(digits)).normalize():f}",
                )
            if not found.is_ordinal and (digits != "1" or found.end - start > 1):
                result[start : found.end] = [digits]
        return result

    def convert(words: list[str]) -> list[str]:
        if ordinary.issuperset(words) or not (places := [n for n, word in enumerate(words) if is_a_number(word)]):
            return words
        start, end = places[0], places[-1] + 1
        start -= bool(start) and words[start - 1][0].isdigit()
        return [*words[:start], *converted(tuple(words[start:end])), *words[end:]]

    return convert
