"""The `sapc2` normalizer, for English. Step numbers are those of docs/scoring.md.

tests/plain_normalizer.py has the same steps without the shortcuts.
"""

import re

from .. import markup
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
from ..normalizer import Choices, Normalizer, References
from ..numerals import to_digits

USUAL = Choices(markup=True, cap_errors=True)

_LEFT_OUT = {r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b", r"\bst\b", r"'s\b"}
_CONTRACTIONS = [
    *(rewrite(*entry) for entry in WHISPER.replacers.items() if entry[0] not in _LEFT_OUT),
    rewrite(r"'em\b", " them"),
]
_WITHOUT_APOSTROPHE = [each for each in _CONTRACTIONS if "'" not in each.literal]
_AMERICAN = {"archeological", "cancelation", "cancelations", "travelog", "travelogs"}
_SPELLINGS: dict[str, str] = {
    **{old: new for old, new in WHISPER.standardize_spellings.mapping.items() if old not in _AMERICAN},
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
_STRIPPER = Stripper(keep=".'%$¢€£")

_SHAPE = bytes(ord("a" if chr(code).isalpha() else " ") for code in range(256))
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
_DOT = re.compile(r"\.(?!\d)")
_SYMBOL = re.compile(r"[.$¢€£%]")
_ONE = re.compile(r"1(?<![\d.]1)(s?)\b(?!\.)")


def normalize_hypothesis(text: str) -> str:
    """Steps 1 to 14. Step 15 depends on the reference, and is in measures/accuracy.py."""
    return _after_markup(_before_markup(text))


def normalize_marked_up(text: str) -> References:
    """The two references that SAPC2 makes from a marked-up transcript."""
    kept, dropped = markup.expand(_before_markup(text), as_sapc2=True)
    normalized = _after_markup(kept)
    return References(normalized, normalized if dropped == kept else _after_markup(dropped))


def _before_markup(text: str) -> str:
    """Steps 1 to 5."""
    text = text.replace("’", "'").replace("‘", "'")
    if _may_spell(text):
        for part, form in _SPELLED:
            if part.search(text):
                text = form.sub(_letters, text)
    if "~" in text:
        text = _SPELLED_WITH_TILDES.sub(_letters, text)
    if "St." in text:
        text = _SAINT_OR_STREET.sub(lambda match: ("saint " if match[2] else "street ") + match[1], text)
    text = text.lower()
    return _IS.sub(" is", text) if "'s" in text else text


def _may_spell(text: str) -> bool:
    """Whether two lone letters may follow each other. This is several times as fast as a pattern."""
    shape = f" {text} ".encode("ascii", "replace").translate(_SHAPE)
    return b" a a " in shape or b" a  " in shape


def _letters(match: re.Match[str]) -> str:
    return "".join(filter(str.isalpha, match[0]))


def _steps_7_to_14(text: str) -> str:
    text = apply(FILLERS, text).replace('"', " ")
    text = apply(_CONTRACTIONS, _QUOTE.sub(" ", text)) if "'" in text else apply(_WITHOUT_APOSTROPHE, text)
    if ".." in text:
        text = _DOTS.sub(" ", text)
    words = to_digits(_DOT.sub(" ", without_commas_in_numbers(text)).translate(_STRIPPER), _ONE)
    text = " ".join(map(_SPELLINGS.get, words, words))
    return without_stray_symbols(_DOT.sub(" ", text)) if _SYMBOL.search(text) else text


_after_markup = skipping_ordinary_words(_steps_7_to_14, r"[({]*([a-z]+)[)},.?!:;-]*", _CONTRACTIONS, _SPELLINGS)


def make(language: Language, choices: Choices) -> Normalizer:
    return Normalizer(
        hypothesis=normalize_hypothesis,
        marked_up=normalize_marked_up,
        choices=choices,
        english_only=True,
        takes_normalized_columns=True,
        description=(
            "Your text and the reference transcript are both normalized before they are compared. Case, punctuation, "
            "fillers, contractions, the way numbers are written and British spellings make no difference. For example, "
            "`Um, it's twenty one.` and `it is 21` are the same."
        ),
    )
