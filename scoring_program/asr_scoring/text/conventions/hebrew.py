"""As the Hebrew leaderboard of ivrit.ai, which removes vowel points before it scores."""

import re

from . import Conventions, between, replacing

_QUOTE_WITHIN_A_WORD = re.compile(r"(?<=[א-ת])(?:[\"“”]|'')(?=[א-ת])")
_POINTS = between("\u0591", "\u05bd") + "\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # With the marks for chanting.

CONVENTIONS = Conventions(
    ("he",),
    encodings=lambda text: _QUOTE_WITHIN_A_WORD.sub("״", text).replace("׳", "'"),  # Few keyboards have these two.
    spellings=replacing("", "", _POINTS),
    description="Vowel points make no difference.",
)
