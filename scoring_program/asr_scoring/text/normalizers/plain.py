"""The `plain` normalizer, which changes as little as it can."""

import unicodedata

import regex

from ..normalizer import Normalizer, References

_PILE_OF_MARKS = regex.compile(r"(\p{M}{255})\p{M}+")


def normalize_plain(text: str) -> str:
    """Lower case, NFC and single spaces; accents and punctuation count."""
    if len(text) > 255:  # NFC takes quadratic time over one letter's marks.
        text = _PILE_OF_MARKS.sub(r"\1", text)
    return " ".join(unicodedata.normalize("NFC", text.lower()).split())


def _plain_reference(text: str) -> References:
    normalized = normalize_plain(text)
    return References(normalized, normalized)


NORMALIZER = Normalizer(
    name="plain",
    hypothesis=normalize_plain,
    reference=_plain_reference,
    compares_as_sapc2=False,
    description=(
        "Before they are compared, your text and the reference transcript are both put in lower case and in Unicode "
        "NFC, with single spaces between words. Differences in accents and punctuation count as errors. For example, "
        "`xin chào việt nam` transcribed as `xin chào việt nam hôm nay` has two extra words against a reference of "
        "four, so its word error rate is 50%."
    ),
)
