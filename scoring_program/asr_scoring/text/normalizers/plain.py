"""The `plain` normalizer, which changes as little as it can."""

from ..language import Language
from ..normalizer import Choices, Normalizer, to_nfc

USUAL = Choices()


def _words(text: str) -> list[str]:
    """In lower case and NFC. Accents and punctuation count."""
    return (text.lower() if text.isascii() else to_nfc(text.lower())).split()


def _text(text: str) -> str:
    """Most texts have single spaces already, and to see that is quicker than to split them."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.lower().strip()
    return " ".join(_words(text))


def make(language: Language, choices: Choices) -> Normalizer:
    return Normalizer(
        hypothesis=_text,
        words=_words,
        choices=choices,
        description=(
            "Before they are compared, your text and the reference transcript are both put in lower case and in "
            "Unicode NFC, with single spaces between words. Differences in accents and punctuation count as errors. "
            "For example, `xin chào việt nam` transcribed as `xin chào việt nam hôm nay` has two extra words against "
            "a reference of four, so its word error rate is 50%."
        ),
    )
