"""What makes the two English normalizers fast. Whisper's takes every text through some sixty patterns.

Most words are ordinary: no pattern changes them, or reaches across them. So only the stretches between them go through
the steps, each stretch once, and a pattern runs only where a literal that it needs is present.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishTextNormalizer

from .numerals import ACTIVE_WORDS
from .word_cache import WordCache


class Rewrite(NamedTuple):
    literal: str
    pattern: str
    replacement: str


def rewrite(pattern: str, replacement: str) -> Rewrite:
    """For a literal between optional word boundaries. Put first, the literal lets the engine skip ahead to it."""
    literal = pattern.replace(r"\b", "")
    return Rewrite(literal, rf"{literal}(?<!\w{literal})\b" if pattern.startswith(r"\b") else pattern, replacement)


def apply(rewrites: Iterable[Rewrite], text: str) -> str:
    for literal, pattern, replacement in rewrites:
        if literal in text:
            text = re.sub(pattern, replacement, text)
    return text


WHISPER = EnglishTextNormalizer()
FILLERS = [rewrite(rf"\b{word}\b", "") for word in ("hmm", "mm", "mhm", "mmm", "uh", "um")]
# These change nothing on their own, so they join a stretch only if they stand next to one.
_ONLY_BESIDE_OTHERS = frozenset(["a", "and", "been", "done", "gone", "got"])
_COMMA_IN_NUMBER = re.compile(r"(\d),(\d)")
_STRAY_PREFIX = re.compile(r"[.$¢€£]([^0-9])")
_STRAY_PERCENT = re.compile(r"([^0-9])%")


def without_commas_in_numbers(text: str) -> str:
    return _COMMA_IN_NUMBER.sub(r"\1\2", text) if "," in text else text


def without_stray_symbols(text: str) -> str:
    return " ".join(_STRAY_PERCENT.sub(r"\1 ", _STRAY_PREFIX.sub(r" \1", text)).split())


class Stripper(dict[int, str]):
    """Whisper's symbol stripper as a translate table that fills as characters are met."""

    def __init__(self, keep: str) -> None:
        self._keep = keep

    def __missing__(self, code: int) -> str:
        stripped: str = remove_symbols_and_diacritics(chr(code), keep=self._keep)
        self[code] = stripped
        return stripped


def skipping_ordinary_words(
    steps: Callable[[str], str], ordinary: str, rewrites: Iterable[Rewrite], respelled: Iterable[str]
) -> Callable[[str], str]:
    """The same as `steps`. `ordinary` matches a word, as its group, with punctuation that the steps only remove."""
    active = {*respelled, *ACTIVE_WORDS, *(word for each in (*FILLERS, *rewrites) for word in each.literal.split())}
    active -= _ONLY_BESIDE_OTHERS
    pattern = re.compile(ordinary)
    word_of = WordCache(
        lambda token: found[1] if (found := pattern.fullmatch(token)) and found[1] not in active else ""
    )
    ordinary_word = word_of.__getitem__

    @lru_cache(maxsize=1 << 16)
    def stretch(text: str, preceded: bool, followed: bool) -> str:
        """An x stands in for the word on either side, since a text's two ends are treated differently."""
        before, after = "x " if preceded else "", " x" if followed else ""
        return steps(before + text + after).removeprefix(before.strip()).removesuffix(after.strip()).strip()

    def normalize(text: str) -> str:
        tokens = text.split(" ")
        words = list(map(ordinary_word, tokens))
        if "" not in words:
            return " ".join(words)
        parts, done, last = [], 0, len(tokens) - 1
        words.append("")  # So that the search always ends.
        while (start := words.index("", done)) <= last:
            end = start
            while start > done and words[start - 1] in _ONLY_BESIDE_OTHERS:
                start -= 1
            while end < last and (not words[end + 1] or words[end + 1] in _ONLY_BESIDE_OTHERS):
                end += 1
            parts += words[done:start]
            parts.append(stretch(" ".join(tokens[start : end + 1]), start > 0, end < last))
            done = end + 1
        return " ".join(filter(None, parts + words[done:]))

    return normalize
