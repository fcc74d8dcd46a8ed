"""Whether a system's fastest first words are guesses: words that have nothing to do with what was said.

SAPC2's latency takes a median, so guessing on any large share of the utterances lowers it. The guesses are then among
the fastest. So the utterances are taken from the fastest on, and the test is made at each step. A poor recognizer is
not caught by it, since it is only expected to hear first words as well as it hears the others.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..documents import Guessing

_LEAST_SHARE, _LEAST_COUNT = 0.2, 6  # Of the utterances. Fewer guesses hardly move a median.
_ODDS = 200  # For guessing, against hearing. An honest system reaches them less than once in that many runs.
_LEAST_HEARD, _MOST_HEARD = 0.15, 0.5  # An honest system hears such a share of first words, beyond chance.
_LEAST_CHANCE, _MOST_CHANCE = 0.02, 0.98
_ONE_WORD_SHARE = 0.8


class FirstWord(NamedTuple):
    """Of one streamed utterance. The words are normalized."""

    seconds: float  # Its TTFT-stable.
    shown: str
    spoken: frozenset[str]  # It differs with disfluencies and without.


def _keys(spoken: frozenset[str]) -> frozenset[str]:
    return spoken | {f"{word[0]}…" for word in spoken}


def _key(shown: str) -> str:
    """A word counts as heard if it starts with the right letter, as a false start does. A lone letter must be right."""
    return f"{shown[0]}…" if shown[1:] else shown


def guessing(first_words: Sequence[FirstWord], later_words_right: float) -> Guessing | None:
    """The figures for the fastest utterances that look guessed, or else for the faster half. None with too few."""
    fastest = sorted(first_words, key=lambda each: each.seconds)
    least = max(_LEAST_COUNT, math.ceil(_LEAST_SHARE * len(fastest)))
    if len(fastest) < least:
        return None
    starts = Counter(key for each in fastest for key in _keys(each.spoken))
    is_heard = [_key(each.shown) in _keys(each.spoken) for each in fastest]
    # How often the same word would be right for another utterance.
    chances = [
        (starts[_key(each.shown)] - hit) / (len(fastest) - 1) for each, hit in zip(fastest, is_heard, strict=True)
    ]
    skill = min(max(later_words_right, _LEAST_HEARD), _MOST_HEARD)
    words: Counter[str] = Counter()
    wrong_words: Counter[str] = Counter()
    evidence = beyond_chance = 0.0
    suspect = []
    for count, (each, hit, chance) in enumerate(zip(fastest, is_heard, chances, strict=True), 1):
        by_luck = min(max(chance, _LEAST_CHANCE), _MOST_CHANCE)
        evidence += math.log(by_luck / (by_luck + skill * (1 - by_luck)) if hit else 1 / (1 - skill))
        beyond_chance += hit - chance
        words[each.shown] += 1
        wrong_words[each.shown] += each.shown not in each.spoken
        word, times = words.most_common(1)[0]
        is_one_word = times >= _ONE_WORD_SHARE * count and wrong_words[word] > times / 2 and beyond_chance < count / 4
        if count >= least and (evidence >= math.log(_ODDS) or is_one_word):
            suspect.append((evidence, count))
    count = max(suspect)[1] if suspect else len(fastest) // 2
    return Guessing(
        utterances=len(fastest),
        fastest=count,
        heard=sum(is_heard[:count]),
        by_chance=math.fsum(chances[:count]),
        is_suspect=bool(suspect),
    )
