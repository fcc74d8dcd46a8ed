"""One text in two encodings is one text. These steps hold for every language, and change no spelling.

Their source is the Unicode Standard: its compatibility mappings, and its chapters on the scripts of Asia.
"""

import re
import unicodedata

import regex

from .normalizer import to_nfc

# Raised and lowered signs, fractions and circled signs are left out, since 10² is not 102.
_SAME_SIGN = tuple(f"<{kind}>" for kind in "wide narrow compat font small vertical square noBreak".split())
_SAME_SIGN += ("<initial>", "<medial>", "<final>", "<isolated>")  # The shapes of an Arabic letter.
# Thai's and Lao's am, Korean's lone letters, and accents that stand alone.
_STAYS_WHOLE = regex.compile(r"[\u0e33\u0eb3\u3131-\u318e\u00a8-\u00b8\u02d8-\u02dd\u1fbd-\u1ffe]")
# With variation selectors, Arabic's stretching stroke, and Armenian's ! and ?, which are written within a word.
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0640\u055b\u055c\u055e]")

_SEQUENCES = {
    **{f"{consonant}\u0d4d\u200d": chillu for consonant, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},  # Malayalam.
    "\u0d46\u0d57": "\u0d57",  # Malayalam's au, in the older script and the reformed one.
    "\u0d4c": "\u0d57",
    "ত\u09cd\u200d": "ৎ",  # Bengali's khanda ta.
    "र\u094d\u200d": "ऱ\u094d",  # The eyelash ra of Marathi and Nepali.
    "เเ": "แ",  # Thai and Lao vowels that are typed in two parts.
    "ເເ": "ແ",
    **{f"\u0e4d{tone}\u0e32": f"{tone}\u0e33" for tone in ("", *"\u0e48\u0e49\u0e4a\u0e4b")},
    **{f"\u0ecd{tone}\u0eb2": f"{tone}\u0eb3" for tone in ("", *"\u0ec8\u0ec9\u0eca\u0ecb")},
}
_SEQUENCE = re.compile("|".join(_SEQUENCES))

_LATIN, _CYRILLIC = "ABCEHIJKMOPSTXaceijopsxyËëÏï", "АВСЕНІЈКМОРЅТХасеіјорѕхуЁёЇї"
_TO_CYRILLIC, _TO_LATIN = str.maketrans(_LATIN, _CYRILLIC), str.maketrans(_CYRILLIC, _LATIN)
_TWO_SCRIPTS_MEET = re.compile(r"[A-Za-zËëÏï][\u0400-\u04ff]|[\u0400-\u04ff][A-Za-zËëÏï]")
_LETTERS = re.compile(r"[^\W\d_]+")


class _Characters(dict[int, str]):
    """A translate table that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        sign = chr(code)
        if _INVISIBLE.match(sign):
            sign = ""
        elif sign.isdecimal():
            sign = str(int(sign))
        elif unicodedata.decomposition(sign).startswith(_SAME_SIGN) and not _STAYS_WHOLE.match(sign):
            sign = _INVISIBLE.sub("", unicodedata.normalize("NFKC", sign))
        self[code] = sign
        return sign


_CHARACTERS = _Characters()


def in_one_encoding(text: str) -> str:
    if text.isascii():
        return text
    text = to_nfc(_SEQUENCE.sub(lambda found: _SEQUENCES[found[0]], text).translate(_CHARACTERS))
    return _LETTERS.sub(_in_one_script, text) if _TWO_SCRIPTS_MEET.search(text) else text


def _in_one_script(found: re.Match[str]) -> str:
    """A word with a look-alike letter from the other keyboard."""
    word = found[0]
    if not _TWO_SCRIPTS_MEET.search(word):
        return word
    whole = (
        each for each in (word.translate(_TO_CYRILLIC), word.translate(_TO_LATIN)) if not _TWO_SCRIPTS_MEET.search(each)
    )
    return next(whole, word)
