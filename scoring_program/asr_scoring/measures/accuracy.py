"""Error counts of one normalized hypothesis against its references."""

import math
from collections.abc import Callable
from typing import NamedTuple

from rapidfuzz.distance import LCSseq, Levenshtein

from ..text.normalizer import UNK, Normalizer, References, lower_ascii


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


def compare_sapc2(references: References, hypothesis: str) -> Comparison:
    """Capped errors against the better reference, chosen separately for characters and for words."""
    first = _compare_capped(references.with_disfluency, hypothesis)
    if references.with_disfluency == references.without_disfluency:
        return first
    second = _compare_capped(references.without_disfluency, hypothesis)._replace(with_disfluency=False)
    chars = _better(first.counts[:2], second.counts[:2])
    words = _better(first.counts[2:], second.counts[2:])
    shown = second if _rate(*second.counts[2:]) < _rate(*first.counts[2:]) else first
    return shown._replace(counts=Counts(*chars, *words), tied=_rate(*first.counts[2:]) == _rate(*second.counts[2:]))


def compare_plain(references: References, hypothesis: str) -> Comparison:
    """jiwer's counts: one reference, no `unk`, no cap."""
    reference = references.with_disfluency
    return Comparison(_distances(reference, hypothesis), reference, hypothesis, True)


def comparer(normalizer: Normalizer) -> Callable[[References, str], Comparison]:
    return compare_sapc2 if normalizer.compares_as_sapc2 else compare_plain


def resolve_unk(reference: list[str], hypothesis: list[str]) -> tuple[list[str], list[str]]:
    """Align as sclite does; a reference `unk` becomes the word it is paired with, and an unpaired `unk` is dropped.

    sclite's costs (4 a substitution, 3 an insertion or deletion) rank alignments as gains of 3 for a match and 1 for a
    substitution do. With each word spelled as a shared marker and its own code twice, that gain is the length of the
    longest common subsequence, which rapidfuzz finds many times faster than a weighted distance.
    """
    codes = {word: "\0" + chr(code) * 2 for code, word in enumerate({*reference, *hypothesis}, 1)}
    said, heard = "".join(map(codes.__getitem__, reference)), "".join(map(codes.__getitem__, hypothesis))

    def gain(i: int, j: int) -> int:
        return LCSseq.similarity(said[: 3 * i], heard[: 3 * j])

    reference, hypothesis = reference.copy(), hypothesis.copy()
    i, j = len(reference), len(hypothesis)
    best = gain(i, j)
    first_said, first_heard = (words.index(UNK) if UNK in words else len(words) for words in (reference, hypothesis))
    while i > first_said or j > first_heard:  # Before the first `unk` there is nothing to change.
        same = i and j and reference[i - 1] == hypothesis[j - 1]
        if same or (i and j and gain(i - 1, j - 1) + 1 == best):
            i, j, best = i - 1, j - 1, best - (3 if same else 1)
            if reference[i] == UNK:
                reference[i] = hypothesis[j]
        elif j and gain(i, j - 1) == best:
            j -= 1
            if hypothesis[j] == UNK:
                del hypothesis[j]
        else:
            i -= 1
            if reference[i] == UNK:
                del reference[i]
    return reference, hypothesis


def _compare_capped(reference: str, hypothesis: str) -> Comparison:
    reference, hypothesis = lower_ascii(reference), lower_ascii(hypothesis)
    if (UNK in reference and UNK in reference.split()) or (UNK in hypothesis and UNK in hypothesis.split()):
        reference, hypothesis = map(" ".join, resolve_unk(reference.split(), hypothesis.split()))
    counts = _distances(reference, hypothesis)
    if reference:
        char_errors, chars, word_errors, words = counts
        counts = Counts(min(char_errors, chars), chars, min(word_errors, words), words)
    return Comparison(counts, reference, hypothesis, True)


def _distances(reference: str, hypothesis: str) -> Counts:
    words = reference.split()
    if reference == hypothesis:
        return Counts(0, len(reference), 0, len(words))
    char_errors = Levenshtein.distance(reference, hypothesis)
    return Counts(char_errors, len(reference), Levenshtein.distance(words, hypothesis.split()), len(words))


def _rate(errors: float, length: float) -> float:
    return errors / length if length else math.inf


def _better(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    if _rate(*first) == _rate(*second):
        return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
    return first if _rate(*first) < _rate(*second) else second
