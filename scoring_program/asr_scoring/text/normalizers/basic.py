"""The `basic` normalizer, for any language. It drops only what is not spoken, and keeps every letter and mark."""

import re
import unicodedata

import regex

from .. import markup
from ..language import UNSPACED_SCRIPTS, UNSPACED_WORD, Language
from ..normalizer import Normalizer, References, to_nfc

_INVISIBLE = regex.compile(r"[\p{Cf}\u055b\u055c\u055e]")  # And Armenian's ! and ?, which are written within a word.
_SPACED_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]"
_PUNCTUATION = regex.compile(r"[\p{P}<>|~^`´＜＞｜～＾｀\x00-\x08\x0e-\x1b\x7f]")
# What stays: an apostrophe within a word (or what Hebrew and Catalan use like one), and a separator within a number.
_WITHIN_A_WORD = regex.compile(rf"(?<={_SPACED_LETTER}|\d)['’‘´׳״·](?={_SPACED_LETTER})", regex.V1)
_WITHIN_A_NUMBER = regex.compile(r"(?<=\d)[.,:/'’٫٬．，：／](?=\d)")
_APOSTROPHES = "’‘´"

# Vietnamese may write the tone of a final oa, oe or uy on either vowel: hòa or hoà.
_TONES = "\u0300\u0301\u0303\u0309\u0323"
_TONE_ON_SECOND_VOWEL = {
    unicodedata.normalize("NFC", first + tone + second): unicodedata.normalize("NFC", first + second + tone)
    for first, second in ("oa", "oe", "uy")
    for tone in _TONES
}
_TONE_ON_FIRST_VOWEL = re.compile(rf"(?:{'|'.join(_TONE_ON_SECOND_VOWEL)})(?!\S)")


def make(language: Language) -> Normalizer:
    def lower(text: str) -> str:
        return language.lower(to_nfc(text if text.isascii() else _INVISIBLE.sub("", text)))

    def finish(text: str) -> str:
        text = to_nfc(_PUNCTUATION.sub(_kept_or_space, text))
        if language.code == "vi":
            text = _TONE_ON_FIRST_VOWEL.sub(lambda match: _TONE_ON_SECOND_VOWEL[match[0]], text)
        return " ".join(text.split() if language.has_spaces else UNSPACED_WORD.findall(text))

    def reference(text: str) -> References:
        kept, dropped = markup.expand(lower(text))
        normalized = finish(kept)
        return References(normalized, normalized if dropped == kept else finish(dropped))

    description = (
        "Before they are compared, your text and the reference transcript are both put in lower case and in Unicode "
        "NFC, and lose their punctuation. Every letter, accent and tone mark counts, and so does the way a number is "
        "written."
    )
    if not language.has_spaces:
        description += " Spaces do not count. Each character is a word, and so is each run of Latin letters or digits."
    return Normalizer(
        hypothesis=lambda text: finish(lower(text)),
        reference=reference,
        compares_as_sapc2=True,
        follows_the_language=True,
        counts_spaces=language.has_spaces,
        description=description,
    )


def _kept_or_space(match: regex.Match[str]) -> str:
    """A space rather than nothing, so that two words never become one."""
    text, at = match.string, match.start()
    if text[at + 1 : at + 2].strip() and (_WITHIN_A_WORD.match(text, at) or _WITHIN_A_NUMBER.match(text, at)):
        return "'" if match[0] in _APOSTROPHES else match[0]
    return " "
