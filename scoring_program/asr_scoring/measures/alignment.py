"""Word alignments with the costs of NIST's sclite: 4 for a substitution, and 3 for an insertion or a deletion."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from ..text.normalizer import UNK

_SUBSTITUTION, _GAP = 4, 3
_BITS_A_BLOCK = 2**29  # 64 MB, which holds all the rows of an hour of speech.
_LONGEST_WHOLE, _ANCHOR = 300, 8  # In words.

Words = Sequence[str]
Costs = NDArray[np.int64]


class _Gains:
    """How well each start of a reference aligns with each start of a hypothesis.

    sclite's costs rank alignments just as gains of 3 for a match and 1 for a substitution do. Spell each word as a
    shared marker and then its own symbol twice: that gain is now the length of the longest common subsequence. A whole
    row of those lengths fits in one integer, with a zero bit wherever the length grows, and the next row takes a few
    operations on it (Crochemore's bit-parallel method). Only one block of rows is kept at a time.
    """

    def __init__(self, reference: Words, hypothesis: Words) -> None:
        self._reference = reference
        self._rows_a_block = max(2, _BITS_A_BLOCK // (3 * len(hypothesis) + 1))
        self._all = (1 << 3 * len(hypothesis)) - 1
        self._markers = self._all // 0b111  # Every third bit.
        self._places = dict.fromkeys(reference, 0)
        for position, word in enumerate(hypothesis):
            if word in self._places:
                self._places[word] |= 0b110 << 3 * position
        self._first_rows = [self._all]
        self._block, self._rows = 0, [self._all]
        for block in range(len(reference) // self._rows_a_block):
            self._load(block)
            self._first_rows.append(self._rows[-1])

    def at(self, i: int, j: int) -> int:
        """For the first i words of the reference and the first j of the hypothesis."""
        offset = i - self._block * self._rows_a_block
        if not 0 <= offset < len(self._rows):
            self._load(max(0, i - 1) // self._rows_a_block)
            offset = i - self._block * self._rows_a_block
        row = self._rows[offset]
        return 3 * j - (row & ((1 << 3 * j) - 1)).bit_count()

    def _load(self, block: int) -> None:
        row = self._first_rows[block]
        self._block, self._rows = block, [row]
        markers, every_bit = self._markers, self._all
        for word in self._reference[block * self._rows_a_block : (block + 1) * self._rows_a_block]:
            places = self._places[word]
            for symbol in (markers, places, places) if places else (markers,):
                matched = row & symbol
                row = ((row + matched) | (row - matched)) & every_bit
            self._rows.append(row)


def resolve_unk(reference: list[str], hypothesis: list[str]) -> tuple[list[str], list[str]]:
    """A reference's `unk` becomes the word that sclite would pair it with, and an unpaired `unk` is dropped."""
    reference, hypothesis = reference.copy(), hypothesis.copy()
    i, j = len(reference), len(hypothesis)
    while i and j and reference[i - 1] == hypothesis[j - 1]:  # sclite pairs a common ending word for word.
        i, j = i - 1, j - 1
    gain = _Gains(reference[:i], hypothesis[:j]).at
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


def sclite_cost(said: Words, heard: Words) -> int:
    return Levenshtein.distance(said, heard, weights=(_GAP, _GAP, _SUBSTITUTION))


def choose_alternatives(choices: Sequence[Sequence[Words]], hypothesis: Words) -> list[int]:
    """For each stretch of a reference, which of its wordings the cheapest alignment takes. A tie goes to the first."""
    steps: list[Sequence[Words]] = []
    for wordings in choices:
        steps += [wordings] if len(wordings) > 1 else [[[word]] for word in wordings[0]]
    chosen: list[int] = []
    for (first_step, first_heard), (last_step, last_heard) in pairwise(_cuts(steps, hypothesis)):
        piece = steps[first_step:last_step]
        if any(len(wordings) > 1 for wordings in piece):
            chosen += _choose(piece, hypothesis[first_heard:last_heard])
    in_order = iter(chosen)
    return [next(in_order) if len(wordings) > 1 else 0 for wordings in choices]


def _cuts(steps: Sequence[Sequence[Words]], hypothesis: Words) -> list[tuple[int, int]]:
    """Aligning takes quadratic time, so a long text is cut in the middle of each long run of words that are right."""
    cuts = [(0, 0)]
    if len(hypothesis) > _LONGEST_WHOLE:
        said = [word for wordings in steps for word in wordings[0]]
        step_at = {place: n for n, place in enumerate(accumulate((len(each[0]) for each in steps), initial=0))}
        for block in Levenshtein.editops(said, hypothesis).as_matching_blocks():
            half = block.size // 2
            if block.size >= _ANCHOR and block.a + half in step_at:
                cuts.append((step_at[block.a + half], block.b + half))
    return [*cuts, (len(steps), len(hypothesis))]


def _choose(choices: Sequence[Sequence[Words]], hypothesis: Words) -> list[int]:
    """Only for the stretches that have several wordings."""
    heard = np.array(hypothesis, dtype=np.str_)
    nothing_said = _GAP * np.arange(len(heard) + 1)
    # Going backwards first gives the least that the rest can cost, from each word of the hypothesis on.
    rests, backwards = [], nothing_said
    for wordings in reversed(choices):
        rests.append(backwards[::-1])
        backwards = np.minimum.reduce([_extended(backwards, words[::-1], heard[::-1]) for words in wordings])
    chosen, so_far = [], nothing_said
    for wordings, rest in zip(choices, reversed(rests), strict=True):
        options = [_extended(so_far, words, heard) for words in wordings]
        best = 0
        if len(options) > 1:
            chosen.append(best := int(np.argmin([(option + rest).min() for option in options])))
        so_far = options[best]
    return chosen


def _extended(costs: Costs, said: Words, heard: NDArray[np.str_]) -> Costs:
    """The cost of reaching each place in the hypothesis, after these words of the reference too."""
    insertions = _GAP * np.arange(len(costs))
    for word in said:
        step = costs + _GAP
        step[1:] = np.minimum(step[1:], costs[:-1] + _SUBSTITUTION * (heard != word))
        costs = np.minimum.accumulate(step - insertions) + insertions
    return costs
