"""Each language's own conventions, for the `basic` normalizer. A module here has those of one, and names its source."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple


class Conventions(NamedTuple):
    """Both functions get text in lower case and in NFC, which still has its punctuation."""

    codes: tuple[str, ...]
    encodings: Callable[[str], str] = str  # Letters that only look alike. This always applies.
    spellings: Callable[[str], str] = str  # Optional spellings. `fold_spellings: false` turns this off.
    description: str = ""  # Of those, for participants.


@cache
def conventions_of(code: str) -> Conventions:
    known = (import_module(f"{__name__}.{module.name}").CONVENTIONS for module in iter_modules(__path__))
    return next((each for each in known if code in each.codes), Conventions((code,)))


def replacing(old: str, new: str, removed: str = "") -> Callable[[str], str]:
    """Letter for letter."""
    table = str.maketrans(old, new, removed)
    return lambda text: text.translate(table)


def between(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


ARABIC_VOWEL_POINTS = between("\u064b", "\u0652") + "\u0670"
STRESS_MARK = "\u0301"
