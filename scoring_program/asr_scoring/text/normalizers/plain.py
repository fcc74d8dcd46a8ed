"""The `plain` normalizer, which changes as little as it can."""

from ..language import Language
from ..normalizer import Normalizer, one_reference, to_nfc


def normalize_plain(text: str) -> str:
    """Lower case, NFC and single spaces; accents and punctuation count."""
    return " ".join(to_nfc(text.lower()).split())


def make(language: Language) -> Normalizer:
    return Normalizer(
        hypothesis=normalize_plain,
        reference=one_reference(normalize_plain),
        compares_as_sapc2=False,
        description=(
            "Before they are compared, your text and the reference transcript are both put in lower case and in "
            "Unicode NFC, with single spaces between words. Differences in accents and punctuation count as errors. "
            "For example, `xin chào việt nam` transcribed as `xin chào việt nam hôm nay` has two extra words against "
            "a reference of four, so its word error rate is 50%."
        ),
    )
