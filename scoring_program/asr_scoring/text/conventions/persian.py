"""As the Hazm library normalizes Persian. The madda of آ makes other words, and stays."""

import re

from . import ARABIC_VOWEL_POINTS, Conventions, replacing

_letters = replacing("أإۀة", "ااهه", ARABIC_VOWEL_POINTS + "\u0654")
# These affixes are joined to their word, or set off by a half space or a whole one.
_SPACE_AT_AN_AFFIX = re.compile(r"(?:(?<=\bمی)|(?<=\bنمی)) (?=\w)|(?<=\w) (?=(?:ها|های|هایی)\b)")

CONVENTIONS = Conventions(
    ("fa",),
    encodings=replacing("كيى", "کیی"),  # From an Arabic keyboard.
    spellings=lambda text: _SPACE_AT_AN_AFFIX.sub("", _letters(text)),
    description="Vowel points make no difference, nor does a space after می or before ها.",
)
