"""What scoring needs to know about a language."""

from dataclasses import dataclass
from functools import cache

import regex

# Chinese and its varieties, Japanese, Thai, Lao, Khmer and Burmese.
_WRITTEN_WITHOUT_SPACES = {"zh", "yue", "wuu", "nan", "hak", "gan", "hsn", "cdo", "lzh", "ja", "th", "lo", "km", "my"}
_WITH_DOTLESS_I = {"tr", "az", "crh", "gag"}
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

# In text without spaces, a word is a run of Latin letters and digits, or else one character with its marks.
_LATIN_RUN = r"[\p{Latin}\d][\p{Latin}\d\p{M}]*"
UNSPACED_WORD = regex.compile(rf"{_LATIN_RUN}(?:(?:['’]|(?<=\d)[.,:/．，：／](?=\d)){_LATIN_RUN})*|\S\p{{M}}*")


@dataclass(frozen=True)
class Language:
    code: str  # Without a region or a script: "vi" for vi-VN.
    has_spaces: bool = True
    decimal_sign: str = "."

    def lower(self, text: str) -> str:
        """`text` must be in NFC."""
        if self.code in _WITH_DOTLESS_I:
            text = text.replace("İ", "i").replace("I", "ı")
        return text.lower()


ENGLISH = Language("en")


def standard_tag(written: str) -> str:
    """Raises ValueError unless it is a BCP 47 tag of a real language."""
    import langcodes  # Slow to load, and most scoring names no language.

    tag = written.strip().replace("_", "-")
    if not langcodes.tag_is_valid(tag) or not langcodes.get(tag).language or tag.lower().startswith("x-"):
        raise ValueError("give a BCP 47 language tag, such as en, vi, ja or zh-TW")
    return langcodes.standardize_tag(tag)


@cache
def language_of(tag: str | None) -> Language:
    if tag is None or tag == "en":
        return ENGLISH
    import langcodes

    parsed = langcodes.get(tag).prefer_macrolanguage()
    if (code := parsed.language or "") == "en":
        return ENGLISH
    has_spaces = code not in _WRITTEN_WITHOUT_SPACES or parsed.script == "Latn"
    return Language(code, has_spaces, _decimal_sign(code, parsed.territory))


def language_name(tag: str) -> str:
    from babel import Locale

    return str(Locale("en").languages.get(tag.partition("-")[0], tag))


def _decimal_sign(code: str, region: str | None) -> str:
    """By Unicode's CLDR."""
    from babel import localedata

    names = [name for name in (f"{code}_{region}", code) if localedata.exists(name)]
    return str(localedata.load(names[0])["number_symbols"]["latn"]["decimal"]) if names else "."
