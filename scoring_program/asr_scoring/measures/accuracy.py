"""Error counts of one normalized hypothesis against its references."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, cast

from rapidfuzz.distance import Levenshtein

from ..text.normalizer import UNK, Normalizer, References, lower_ascii
from .alignment import resolve_unk

MAX_WORDS = 512
MAX_WORD_LENGTH = 64
_WITHIN_BOTH_LIMITS = re.compile(f"(?:[^ ]{{1,{MAX_WORD_LENGTH}}}+(?: |$)){{0,{MAX_WORDS}}}+")


class Counts(NamedTuple):
    """Errors and reference lengths. They are halves where two references tie."""

    char_errors: float
    chars: float
    word_errors: float
    words: float


# "replace", "delete" or "insert", with its place among the words said and among those heard.
Edit = tuple[str, int, int]


class Comparison(NamedTuple):
    """The counts, and the texts that gave the word errors, as they were compared."""

    counts: Counts
    reference: str
    hypothesis: str
    edits: Sequence[Edit]  # Of words, before capping.
    with_disfluency: bool = True
    tied: bool = False


def cut_runaway_output(hypothesis: str, references: References, normalizer: Normalizer) -> str:
    """SAPC2 keeps 512 words of 64 characters each. A cut applies only where the references are within it themselves."""
    if not normalizer.compares_as_sapc2 or _WITHIN_BOTH_LIMITS.fullmatch(hypothesis):
        return hypothesis
    words = hypothesis.split()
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
    counts = Counts(char_errors, len(reference), word_errors, len(words.references[0]))
    return Comparison(counts, reference, hypothesis, word_edits(reference.split(), hypothesis.split()))


def _compare_capped(reference: str, hypothesis: str, counts_spaces: bool) -> Comparison:
    reference, hypothesis = lower_ascii(reference), lower_ascii(hypothesis)
    said, heard = reference.split(), hypothesis.split()
    if (UNK in reference and UNK in said) or (UNK in hypothesis and UNK in heard):
        said, heard = resolve_unk(said, heard)
        reference, hypothesis = " ".join(said), " ".join(heard)
    letters_said, letters_heard = (reference, hypothesis) if counts_spaces else ("".join(said), "".join(heard))
    chars, words = len(letters_said), len(said)
    if said == heard:
        return Comparison(Counts(0, chars, 0, words), reference, hypothesis, ())
    edits = word_edits(said, heard)
    char_errors, word_errors = Levenshtein.distance(letters_said, letters_heard), len(edits)
    if reference and char_errors > chars:
        char_errors = chars
    if reference and word_errors > words:
        word_errors = words
    return Comparison(Counts(char_errors, chars, word_errors, words), reference, hypothesis, edits)


def word_edits(said: list[str], heard: list[str]) -> list[Edit]:
    return cast("list[Edit]", Levenshtein.editops(said, heard).as_list())


def _rate(errors: float, length: float) -> float:
    return errors / length if length else math.inf


def _better(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    if _rate(*first) == _rate(*second):
        return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
    return first if _rate(*first) < _rate(*second) else second
