"""As SpeechIO's leaderboard: simplified characters, by OpenCC, and numbers as they are spoken, here by cn2an."""

import re
from collections.abc import Callable
from functools import cache

from . import Conventions, replacing

_SPACE_BETWEEN_CHARACTERS = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")  # It could hide a phrase.
_NUMBER = re.compile(r"(?<![a-z\d])(\d{1,16}(?:\.\d{1,16})?)(?!\d)\s*(%|(?=(年))|)")
_MOST_DIGITS_OF_AN_AMOUNT = 9  # A longer number is read digit by digit, as a telephone's is.
_variants = replacing("〇著", "零着")  # Taiwan writes 著 for the mainland's 着 too.


@cache
def _to_simplified() -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC("t2s").convert


def _spoken(found: re.Match[str]) -> str:
    from cn2an import an2cn  # Slow to load.

    digits, whole = found[1], found[1].partition(".")[0]
    is_a_year = bool(found[3]) and len(digits) == 4
    is_a_code = len(whole) > _MOST_DIGITS_OF_AN_AMOUNT or (whole.startswith("0") and len(whole) > 1)
    return f"{'百分之' if found[2] else ''}{an2cn(digits, 'direct' if is_a_year or is_a_code else 'low')}"


def _spellings(text: str) -> str:
    # OpenCC takes only whole characters, and would stop at a NUL.
    text = _SPACE_BETWEEN_CHARACTERS.sub("", text).replace("\0", " ").encode(errors="replace").decode()
    return _NUMBER.sub(_spoken, _variants(_to_simplified()(text)))


CONVENTIONS = Conventions(
    ("zh", "yue", "wuu", "nan", "hak", "gan", "hsn", "cdo", "lzh"),
    spellings=_spellings,
    description="Traditional and simplified characters are one script, and a number may be in digits or characters.",
)
