"""The `sapc2` normalizer, for English. Step numbers are those of docs/scoring.md.

Most patterns cannot match most texts, so each runs only when a literal that it needs is present, and ordinary words
skip the later steps.
tests/plain_normalizer.py has the same steps without the shortcuts.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishTextNormalizer

from .. import markup
from ..language import Language
from ..normalizer import Normalizer, References
from ..numerals import ACTIVE_WORDS, to_digits


class _Rewrite(NamedTuple):
    literal: str
    pattern: re.Pattern[str]
    replacement: str


def _rewrite(pattern: str, replacement: str) -> _Rewrite:
    """For a literal between optional word boundaries. Put first, the literal lets the engine skip ahead to it."""
    literal = pattern.replace(r"\b", "")
    if pattern.startswith(r"\b"):
        pattern = rf"{literal}(?<!\w{literal})\b"
    return _Rewrite(literal, re.compile(pattern), replacement)


class _Stripper(dict[int, str]):
    """Whisper's symbol stripper as a translate table that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        stripped: str = remove_symbols_and_diacritics(chr(code), keep=".'%$¢€£")
        self[code] = stripped
        return stripped


_WHISPER = EnglishTextNormalizer()
_LEFT_OUT = {r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b", r"\bst\b", r"'s\b"}
_CONTRACTIONS = [
    *(_rewrite(*entry) for entry in _WHISPER.replacers.items() if entry[0] not in _LEFT_OUT),
    _rewrite(r"'em\b", " them"),
]
_WITHOUT_APOSTROPHE = [rewrite for rewrite in _CONTRACTIONS if "'" not in rewrite.literal]
_FILLERS = [_rewrite(rf"\b{word}\b", "") for word in ("hmm", "mm", "mhm", "mmm", "uh", "um")]
_AMERICAN = {"archeological", "cancelation", "cancelations", "travelog", "travelogs"}
_SPELLINGS: dict[str, str] = {
    **{old: new for old, new in _WHISPER.standardize_spellings.mapping.items() if old not in _AMERICAN},
    "archaeological": "archeological",
    "archaeology": "archeology",
    "cancellation": "cancelation",
    "cancellations": "cancelations",
    "travelogue": "travelog",
    "travelogues": "travelogs",
    "pummelled": "pummeled",
    "pummelling": "pummeling",
    "snowploughs": "snowplows",
    "mm": "hmm",
}
_STRIPPER = _Stripper()
_ORDINARY = re.compile(r"[({]*([a-z]+)[)},.?!:;-]*")
# Words that steps 7 to 14 change, or that change a neighbour.
_ACTIVE_WORDS = frozenset(
    {*_SPELLINGS, *ACTIVE_WORDS, *(word for rewrite in _FILLERS + _CONTRACTIONS for word in rewrite.literal.split())}
)

_TWO_LONE_LETTERS = re.compile(r"[\s.-](?<=\b[A-Za-z][\s.-])\s*[A-Za-z]\b")
# Each form of spelled letters, after a part of it that is quicker to look for.
_SPELLED = [
    (re.compile(r"[A-Z]\s+[A-Z]\b"), re.compile(r"(?<!')\b[A-Z](?:\s+[A-Z]\b)+")),
    (re.compile(r"\s(?<=\b[a-z]\s)(?<!'.\s)\s*[a-z]\b"), re.compile(r"(?<!')\b[a-z](?:\s+[a-z]\b)+")),
    (re.compile(r"\.[A-Za-z]\b"), re.compile(r"\b[A-Za-z](?:\.[A-Za-z]\b)+")),
    (re.compile(r"-[A-Za-z]\b"), re.compile(r"\b[A-Za-z](?:-[A-Za-z]\b)+")),
]
_SPELLED_WITH_TILDES = re.compile(r"~[A-Za-z](?:\s+~[A-Za-z])+")
_SAINT_OR_STREET = re.compile(r"\bSt\.(\s*([A-Z])?\S*)")
_BEFORE_IS = "it what where when why how who that there here she he let coffee".split()
_IS = re.compile(r"'s\b(?:" + "|".join(rf"(?<=\b{word}'s)" for word in _BEFORE_IS) + ")")
_QUOTE = re.compile(r"'(?:(?<!\w')|(?!\w))")
_DOTS = re.compile(r"\.\.+")
_COMMA_IN_NUMBER = re.compile(r"(\d),(\d)")
_COMMA_BEFORE_DIGIT = re.compile(r",\d")
_DOT = re.compile(r"\.(?!\d)")
_SYMBOL = re.compile(r"[.$¢€£%]")
_STRAY_PREFIX = re.compile(r"[.$¢€£]([^0-9])")
_STRAY_PERCENT = re.compile(r"([^0-9])%")


def normalize_hypothesis(text: str) -> str:
    """Steps 1 to 14. Step 15 depends on the reference, and is in measures/accuracy.py."""
    return _after_markup(_before_markup(text))


def normalize_marked_up(text: str) -> References:
    """The two references that SAPC2 makes from a marked-up transcript."""
    kept, dropped = markup.expand(_before_markup(text))
    normalized = _after_markup(kept)
    return References(normalized, normalized if dropped == kept else _after_markup(dropped))


def _before_markup(text: str) -> str:
    """Steps 1 to 5."""
    text = text.replace("’", "'").replace("‘", "'")
    if _TWO_LONE_LETTERS.search(text):
        for part, form in _SPELLED:
            if part.search(text):
                text = form.sub(_letters, text)
    if "~" in text:
        text = _SPELLED_WITH_TILDES.sub(_letters, text)
    if "St." in text:
        text = _SAINT_OR_STREET.sub(lambda match: ("saint " if match[2] else "street ") + match[1], text)
    text = text.lower()
    return _IS.sub(" is", text) if "'s" in text else text


def _letters(match: re.Match[str]) -> str:
    return "".join(filter(str.isalpha, match[0]))


def _after_markup(text: str) -> str:
    """Steps 7 to 14. An ordinary word only loses its punctuation, and nothing reaches across it."""
    tokens = text.split(" ")
    ordinary = list(map(_ORDINARY_WORDS.__getitem__, tokens))
    words, last, end = ordinary.copy(), len(tokens) - 1, -1
    others = ordinary.count("")
    while others:
        start = end = ordinary.index("", end + 1)
        while end < last and not ordinary[end + 1]:
            end += 1
        words[end] = _stretch(" ".join(tokens[start : end + 1]), start > 0, end < last)
        others -= end + 1 - start
    return " ".join(filter(None, words))


class _OrdinaryWords(dict[str, str]):
    """Each token's word, or nothing if it is not ordinary. A plain dict is looked up twice as fast as an lru_cache."""

    def __missing__(self, token: str) -> str:
        if len(self) >= 1 << 17:
            self.clear()
        match = _ORDINARY.fullmatch(token)
        self[token] = word = match[1] if match and match[1] not in _ACTIVE_WORDS else ""
        return word


_ORDINARY_WORDS = _OrdinaryWords()


@lru_cache(maxsize=1 << 15)
def _stretch(text: str, preceded: bool, followed: bool) -> str:
    """What lies between ordinary words. An x stands in for each, since a text's two ends are treated differently."""
    before, after = "x " if preceded else "", " x" if followed else ""
    return _steps_7_to_14(before + text + after).removeprefix(before.strip()).removesuffix(after.strip()).strip()


def _steps_7_to_14(text: str) -> str:
    text = _apply(_FILLERS, text).replace('"', " ")
    text = _apply(_CONTRACTIONS, _QUOTE.sub(" ", text)) if "'" in text else _apply(_WITHOUT_APOSTROPHE, text)
    if ".." in text:
        text = _DOTS.sub(" ", text)
    if _COMMA_BEFORE_DIGIT.search(text):
        text = _COMMA_IN_NUMBER.sub(r"\1\2", text)
    words = to_digits(_DOT.sub(" ", text).translate(_STRIPPER))
    text = " ".join(map(_SPELLINGS.get, words, words))
    if _SYMBOL.search(text):
        text = _STRAY_PERCENT.sub(r"\1 ", _STRAY_PREFIX.sub(r" \1", _DOT.sub(" ", text)))
        text = " ".join(text.split())
    return text


def _apply(rewrites: list[_Rewrite], text: str) -> str:
    for literal, pattern, replacement in rewrites:
        if literal in text:
            text = pattern.sub(replacement, text)
    return text


def make(language: Language) -> Normalizer:
    return Normalizer(
        hypothesis=normalize_hypothesis,
        reference=normalize_marked_up,
        compares_as_sapc2=True,
        english_only=True,
        takes_normalized_columns=True,
        description=(
            "Your text and the reference transcript are both normalized before they are compared. Case, punctuation, "
            "fillers, contractions, the way numbers are written and British spellings make no difference. For example, "
            "`Um, it's twenty one.` and `it is 21` are the same."
        ),
    )
