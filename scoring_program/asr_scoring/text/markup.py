"""The transcribers' markup in a reference: [comments], {uncertain words} and (disfluencies)."""

import re
from collections.abc import Callable

from ..errors import InputError, quoted

MAX_UNKNOWN_WORDS = 1000  # In one tag.
MAX_UNKNOWN_WORDS_IN_ALL = 10_000

# The closer is optional so that an unclosed bracket is passed once, not once for each opener after it.
_SQUARE = re.compile(r"\[([^\]\n]*)(\])?")
_CURLY = re.compile(r"\{([^}\n]*)(\})?")
_ROUND = re.compile(r"\(([^)\n]*)(\))?")
_UP_TO_A_TAGS_COLON = re.compile(r"(.*)((?<!\d):|:(?!\d))", re.DOTALL)  # The last colon, but for one in a time.
_UP_TO_STRAY_CLOSER = re.compile(r"^.*\]", re.MULTILINE)


def expand(text: str, as_sapc2: bool = False) -> tuple[str, str]:
    """The reference with disfluencies, and the one without."""
    parts = _parts_as_sapc2 if as_sapc2 else _parts
    if "]" in text:
        text = _rewrite(_SQUARE, lambda content: " ", text)
    if "]" in text:
        text = _UP_TO_STRAY_CLOSER.sub(" ", text)
    if "{" in text:
        if text.lower().count("{w:") * MAX_UNKNOWN_WORDS > MAX_UNKNOWN_WORDS_IN_ALL:
            _limit_unknown_words(text)
        text = _rewrite(_CURLY, lambda content: "{" + _uncertain(*parts(content)) + "}", text)
    if "(" not in text:
        return text, text
    kept = _rewrite(_ROUND, lambda content: _keep_disfluency(*parts(content)), text)
    return kept, _rewrite(_ROUND, lambda content: _drop_disfluency(*parts(content)), text)


def _limit_unknown_words(text: str) -> None:
    tags = (match[1].lower().rpartition(":") for match in _CURLY.finditer(text) if match[2])
    if sum(_word_count(count) for tag, _, count in tags if tag == "w") > MAX_UNKNOWN_WORDS_IN_ALL:
        raise InputError(f"its {{w:N}} tags count more than {MAX_UNKNOWN_WORDS_IN_ALL:,} unknown words in all")


def _rewrite(group: re.Pattern[str], replacement: Callable[[str], str], text: str) -> str:
    return group.sub(lambda match: replacement(match[1]) if match[2] else match[0], text)


def _parts(content: str) -> tuple[str, str, str]:
    """The tag, its colon and the words."""
    found = _UP_TO_A_TAGS_COLON.match(content)
    return (found[1].lower(), ":", content[found.end() :]) if found else ("", "", content)


def _parts_as_sapc2(content: str) -> tuple[str, str, str]:
    """SAPC2's scorer cuts at the last colon of any kind. So does this, unless that would lose ordinary words."""
    is_prose = not _parts(content)[1] and any(map(str.isalpha, content))
    return ("", "", content) if is_prose else content.rpartition(":")


def _uncertain(tag: str, colon: str, words: str) -> str:
    if tag == "w":
        return " ".join(["UNK"] * _word_count(words))
    if tag == "u" or (not colon and words == " "):
        return "UNK"
    return " " + words if colon else words


def _word_count(content: str) -> int:
    numbers = re.findall(r"\d+", content)
    if len(numbers) > 1:
        raise InputError(f"{quoted('{w:' + content + '}')} holds several numbers; write one count, as in {{w:2}}")
    if numbers and float(numbers[0]) > MAX_UNKNOWN_WORDS:
        raise InputError(f"{quoted('{w:' + content + '}')} counts more than {MAX_UNKNOWN_WORDS:,} words")
    return int(float(numbers[0])) if numbers else 0


def _keep_disfluency(tag: str, colon: str, words: str) -> str:
    return f"( :{words})" if colon else f"({words})"


def _drop_disfluency(tag: str, colon: str, words: str) -> str:
    return " " + words if colon else ""
