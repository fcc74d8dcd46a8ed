"""The `whisper` normalizer: Whisper's own for English, on both sides, as the Open ASR Leaderboard uses it."""

from whisper_normalizer.english import EnglishTextNormalizer

from ..language import Language
from ..normalizer import Normalizer, one_reference


def make(language: Language) -> Normalizer:
    whisper = EnglishTextNormalizer()
    parse_numbers = whisper.standardize_numbers

    def numbers_or_as_written(text: str) -> str:
        try:
            parsed: str = parse_numbers(text)
        except (ValueError, AssertionError):  # A number of over 4,300 digits, which Python will not convert.
            return text
        return parsed

    whisper.standardize_numbers = numbers_or_as_written

    def normalize(text: str) -> str:
        return " ".join(whisper(text).split())

    return Normalizer(
        hypothesis=normalize,
        reference=one_reference(normalize),
        compares_as_sapc2=False,
        english_only=True,
        skips_empty_references=True,
        may_drop_long_passages=True,
        description=(
            "Your text and the reference transcript both go through Whisper's English normalizer. Case, punctuation, "
            "fillers, anything in brackets, contractions, the way numbers are written and British spellings make no "
            "difference. An utterance whose reference is then empty is not scored."
        ),
    )
