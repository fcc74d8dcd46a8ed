"""The first word of a text, for latency and the rules: the first one that scoring counts, as it was written.

If text that the normalizer drops could be a first word, a model could send it at once and pay nothing for it. Such text
is more than punctuation and fillers: `u m` is joined into a filler, and `and a half` vanishes when no number precedes
it. So no list is kept here. The normalizer itself is asked how much of the text's opening makes no difference.
"""

from functools import lru_cache

from .language import UNSPACED_WORD
from .normalizer import UNK, Normalizer, lower_ascii

# A text with no counted word in this many characters has no first word.
OPENING_LENGTH = 100
# No later text can make this many counted characters vanish. The longest that can are those of "and a hal".
_SURELY_COUNTED = 16
_ORDINARY_WORD = "word"


def counted_words(normalized: str, normalizer: Normalizer) -> list[str]:
    """The words of a normalized hypothesis, without those that the comparison lets through for free."""
    words = lower_ascii(normalized).split()
    return [word for word in words if word != UNK] if normalizer.choices.markup else words


def first_word(text: str, normalizer: Normalizer) -> str:
    """Empty if there is none."""
    text = text.lstrip()
    opening = text[:OPENING_LENGTH]
    start, certain = _start_of_counted_text(opening, normalizer)
    if not opening[start:].strip():
        return ""
    if not certain and text != opening and _counted(text, normalizer)[:1] != _counted(opening, normalizer)[:1]:
        return ""  # What follows the opening takes its word away again.
    if not normalizer.counts_spaces:
        word = UNSPACED_WORD.search(text, start)
        return word[0] if word else ""
    while start and not text[start].isspace() and not text[start - 1].isspace():
        start -= 1
    return text[start:].split(maxsplit=1)[0]


@lru_cache(maxsize=1 << 12)
def _start_of_counted_text(opening: str, normalizer: Normalizer) -> tuple[int, bool]:
    """How many characters can be cut off with no effect on the score, and whether more text could not change that."""
    worthless, certain = [], False
    may_vanish = normalizer.choices.replacements or any(each in opening for each in normalizer.opens_a_dropped_passage)
    for length in range(1, len(opening) + 1):
        # A word is put after the piece, since the normalizer treats the end of a text differently.
        *words, _ = _counted(f"{opening[:length]} {_ORDINARY_WORD}", normalizer) or [""]
        if not words:
            worthless.append(length)
        elif len(" ".join(words)) >= _SURELY_COUNTED and not may_vanish:
            certain = True
            break
    whole = _counted(opening, normalizer)
    cuts = (length for length in reversed(worthless) if _counted(opening[length:], normalizer) == whole)
    return next(cuts, 0), certain


@lru_cache(maxsize=1 << 14)
def _counted(text: str, normalizer: Normalizer) -> list[str]:
    return counted_words(normalizer.hypothesis(text), normalizer)
