"""The `plain` normalizer, which changes as little as it can."""

from ..language import Language
from ..normalizer import Choices, Normalizer, to_nfc

USUAL = Choices()


def _words(text: str) -> list[str]:
    """In lower case and NFC. Accents and punctuation count."""
    return (text.lower() if text.isascii() else to_nfc(text.lower())).split()


def make(language: Language, choices: Choices) -> Normalizer:
    return Normalizer(
        hypothesis=lambda text: " ".join(_words(text)),
        words=_words,
        choices=choices,
        description=(
            "Before they are compared, your text and the reference transcript are both put in lower case and in "
            "Unicode NFC, with single spaces between words. Differences in accents and punctuation count as errors. "
            "For example, `xin chào việt nam` transcribed as `xin chào việt nam hôm nay` has two extra words against "
            "a reference of four, so its word error rate is 50%."
        ),
    )
