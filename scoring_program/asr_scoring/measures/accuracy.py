"""Error counts of one normalized hypothesis against its references."""

import math
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from ..text.normalizer import UNK, Normalizer, References, lower_ascii
from .alignment import resolve_unk

MAX_WORDS = 512
MAX_WORD_LENGTH = 64


class Counts(NamedTuple):
    """Errors and reference lengths. They are halves where two references tie."""

    char_errors: float
    chars: float
    word_errors: float
    words: float


class Comparison(NamedTuple):
    """The counts, and the texts that gave the word errors, as they were compared."""

    counts: Counts
    reference: str
    hypothesis: str
    with_disfluency: bool
    tied: bool = False


def cut_runaway_output(hypothesis: str, references: References, normalizer: Normalizer) -> str:
    """SAPC2 keeps 512 words of 64 characters each. A cut applies only where the references are within it themselves."""
    if not normalizer.compares_as_sapc2 or len(hypothesis) <= MAX_WORD_LENGTH:
        return hypothesis
    words = hypothesis.split()
    if len(words) <= MAX_WORDS and _longest(words) <= MAX_WORD_LENGTH:
        return hypothesis
    if len(words) > MAX_WORDS and all(len(text.split()) <= MAX_WORDS for text in references):
        words = words[:MAX_WORDS]
    if _longest(words) > MAX_WORD_LENGTH and all(_longest(text.split()) <= MAX_WORD_LENGTH for text in references):
        words = [word[:MAX_WORD_LENGTH] for word in words]
    return " ".join(words)


def _longest(words: list[str]) -> int:
    return max(map(len, words), default=0)


def compare(references: References, hypothesis: str, normalizer: Normalizer) -> Comparison:
    if normalizer.compares_as_sapc2:
        return _compare_as_sapc2(references, hypothesis, normalizer.counts_spaces)
    return _compare_with_jiwer(references.with_disfluency, hypothesis)


def _compare_as_sapc2(references: References, hypothesis: str, counts_spaces: bool) -> Comparison:
    """Capped errors against the better reference, chosen separately for characters and for words."""
    first = _compare_capped(references.with_disfluency, hypothesis, counts_spaces)
    if references.with_disfluency == references.without_disfluency:
        return first
    second = _compare_capped(references.without_disfluency, hypothesis, counts_spaces)._replace(with_disfluency=False)
    chars = _better(first.counts[:2], second.counts[:2])
    words = _better(first.counts[2:], second.counts[2:])
    shown = second if _rate(*second.counts[2:]) < _rate(*first.counts[2:]) else first
    return shown._replace(counts=Counts(*chars, *words), tied=_rate(*first.counts[2:]) == _rate(*second.counts[2:]))


def _compare_with_jiwer(reference: str, hypothesis: str) -> Comparison:
    """One reference, no `unk`, no cap. The words are counted by jiwer itself, since competitions promise its WER."""
    import jiwer  # Slow to load, and SAPC2's comparison does without it.

    words = jiwer.process_words(reference, hypothesis)
    word_errors = words.substitutions + words.deletions + words.insertions
    char_errors = Levenshtein.distance(reference, hypothesis)
    return Comparison(
        Counts(char_errors, len(reference), word_errors, len(words.references[0])), reference, hypothesis, True
    )


def _compare_capped(reference: str, hypothesis: str, counts_spaces: bool) -> Comparison:
    reference, hypothesis = lower_ascii(reference), lower_ascii(hypothesis)
    if (UNK in reference and UNK in reference.split()) or (UNK in hypothesis and UNK in hypothesis.split()):
        reference, hypothesis = map(" ".join, resolve_unk(reference.split(), hypothesis.split()))
    counts = _distances(reference, hypothesis, counts_spaces)
    if reference:
        char_errors, chars, word_errors, words = counts
        counts = Counts(min(char_errors, chars), chars, min(word_errors, words), words)
    return Comparison(counts, reference, hypothesis, True)


def _distances(reference: str, hypothesis: str, counts_spaces: bool) -> Counts:
    said, heard = reference.split(), hypothesis.split()
    if not counts_spaces:
        reference, hypothesis = "".join(said), "".join(heard)
    if said == heard:
        return Counts(0, len(reference), 0, len(said))
    return Counts(
        Levenshtein.distance(reference, hypothesis), len(reference), Levenshtein.distance(said, heard), len(said)
    )


def _rate(errors: float, length: float) -> float:
    return errors / length if length else math.inf


def _better(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    if _rate(*first) == _rate(*second):
        return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
    return first if _rate(*first) < _rate(*second) else second
