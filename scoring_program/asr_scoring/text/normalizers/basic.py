"""The `basic` normalizer, for any language. It drops what is not spoken, and makes one of what is written two ways."""

import re

import regex

from .. import number_words
from ..conventions import conventions_of
from ..encodings import in_one_encoding
from ..language import UNSPACED_SCRIPTS, UNSPACED_WORD, Language
from ..normalizer import UNK, Choices, Normalizer, to_nfc
from ..word_cache import WordCache

USUAL = Choices(markup=False, cap_errors=True, fold_spellings=True)

_TAG = re.compile(r"<\|[^<>|\s]{0,40}\|>|</?[a-z_][a-z0-9_:/-]{0,40}>")  # Such as <|zh|>, <unk> and </s>.
_APOSTROPHE = "['’‘´`ʼʻʹ′]"
_SPACED_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED_SCRIPTS}ʼʻʹ]]"
_APOSTROPHE_IN_A_WORD = regex.compile(rf"(?<={_SPACED_LETTER}|\d){_APOSTROPHE}(?={_SPACED_LETTER})", regex.V1)
# What stays: an apostrophe within a word (or what Hebrew and Catalan use like one), and a separator within a number.
_PUNCTUATION = regex.compile(
    rf"(?!(?<={_SPACED_LETTER}|\d)['׳״·]{_SPACED_LETTER}|(?<=\d)[.,:/']\d)[\p{{P}}<>|~^`´\x00-\x08\x0e-\x1b\x7f]",
    regex.V1,
)
_MAY_HAVE_GROUPS = re.compile(r"\d[ ,.'’٫٬]\d")
_GROUPS = re.compile(r"(?<![\d.,:/])[1-9]\d{0,2}([ ,.'’٬])(?:\d{2,3}\1)*\d{3}(?!\d)")  # India's have two digits.


def make(language: Language, choices: Choices) -> Normalizer:
    own = conventions_of(language.code)
    folds_numbers = choices.fold_spellings and language.code in number_words.ONE
    in_digits = number_words.to_digits(language) if folds_numbers else None
    unpunctuated = WordCache(_without_punctuation).__getitem__

    def without_groups(found: re.Match[str]) -> str:
        is_a_fraction = found[1] == language.decimal_sign and found[0].count(found[1]) == 1
        return found[0] if is_a_fraction else found[0].replace(found[1], "")

    def normalize(text: str) -> str:
        text = own.encodings(language.lower(in_one_encoding(_as_words(text))))
        if "<" in text:
            text = _TAG.sub(lambda tag: f" {UNK} " if choices.markup and tag[0] == f"<{UNK}>" else " ", text)
        if _MAY_HAVE_GROUPS.search(text):
            text = _GROUPS.sub(without_groups, text).replace("٫", language.decimal_sign)
        if choices.fold_spellings:
            text = own.spellings(text)
        text = " ".join(map(unpunctuated, text.split()))
        words = text.split() if language.has_spaces else UNSPACED_WORD.findall(text)
        return " ".join(in_digits(words) if in_digits else words)

    sentences = [
        "Before they are compared, your text and the reference transcript are both put in lower case and in one "
        "Unicode form, and lose their punctuation and any tags such as `<|zh|>`.",
        own.description * choices.fold_spellings,
        "A number may be written in words or in digits." * folds_numbers,
        "Every other letter, accent and tone mark counts.",
        "Spaces do not count. Each character is a word, and so is each run of Latin letters or digits."
        * (not language.has_spaces),
    ]
    return Normalizer(
        hypothesis=normalize,
        choices=choices,
        language=language,
        counts_spaces=language.has_spaces,
        opens_a_dropped_passage="<",
        description=" ".join(filter(None, sentences)),
    )


def _as_words(text: str) -> str:
    """Joins a recognizer's word pieces, as SentencePiece and subword-nmt mark them."""
    if "▁" in text:
        text = (text.replace(" ", "") if text.lstrip().startswith("▁") else text).replace("▁", " ")
    return text.replace("@@ ", "")


def _without_punctuation(token: str) -> str:
    """A space in its place, so that two words never become one."""
    return to_nfc(_PUNCTUATION.sub(" ", _APOSTROPHE_IN_A_WORD.sub("'", token)))
