"""Follows each word of one streamed utterance: when it was spoken, and from when it was shown and stayed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from ..reading.partials import Stream
from ..reading.word_times import SpokenWord
from ..text.first_words import counted_words
from ..text.normalizer import Normalizer
from .accuracy import MAX_WORDS
from .latency import changes, revises

# A word that moves further towards the start is a new one. Otherwise a model could show a dictionary after its text.
_MAX_MOVE = 2
_FORESIGHT_S = 0.2  # A chunk is sent at its own start, and a word's start is known only so well.


class Words(NamedTuple):
    """The two lists have an item for each word of the reference, in seconds from that word's end."""

    delays: list[float | None]  # Until it was shown and stayed. None if the final lacks it, or it was a guess.
    waits: list[float]  # Until the final.
    in_final: int
    taken_back: int
    spoken: Sequence[SpokenWord] = ()


class _Shown(NamedTuple):
    word: str
    since: float
    furthest: int  # The last place in the text at which it has stood.


def follow(stream: Stream, spoken: Sequence[SpokenWord], normalizer: Normalizer) -> Words:
    """`spoken` has the reference's words. It is empty if their times are not known at all."""
    final, taken_back = _final_words(stream, normalizer, most=max(MAX_WORDS, 2 * len(spoken)))
    delays: list[float | None] = [None] * len(spoken)
    for place, number in _matches([each.word for each in final], [each.text for each in spoken]):
        if final[place].since >= spoken[number].start - _FORESIGHT_S:
            delays[number] = max(0.0, final[place].since - spoken[number].end)
    waits = [max(0.0, stream.final_time - stream.start - each.end) for each in spoken]
    return Words(delays, waits, len(final), taken_back, spoken)


def _final_words(stream: Stream, normalizer: Normalizer, most: int) -> tuple[list[_Shown], int]:
    """Also returns how many words were taken back on the way."""
    shown: list[_Shown] = []
    text, taken_back = "", 0
    for event in changes(stream):
        words = counted_words(normalizer.hypothesis(event.text), normalizer)[:most]
        # Words that are added at the end take no part, or an earlier word could be paired with its repetition there.
        kept = dict(_matches(words[: len(shown) + _MAX_MOVE], [each.word for each in shown]))
        if revises(text, event.text):
            taken_back += len(shown) - len(kept)
        earlier, shown, text = shown, [], event.text
        for place, word in enumerate(words):
            if place in kept and earlier[kept[place]].furthest - place <= _MAX_MOVE:
                shown.append(_Shown(word, earlier[kept[place]].since, max(place, earlier[kept[place]].furthest)))
            else:
                shown.append(_Shown(word, event.time - stream.start, place))
    return shown, taken_back


def _matches(a: Sequence[str], b: Sequence[str]) -> Iterator[tuple[int, int]]:
    for block in Levenshtein.editops(a, b).as_matching_blocks():
        yield from zip(range(block.a, block.a + block.size), range(block.b, block.b + block.size), strict=True)


def spoken_words(
    reference: str, given: Sequence[SpokenWord], onset: float, audio_s: float, normalizer: Normalizer
) -> list[SpokenWord]:
    """The normalized reference's words, with the times of the `given` ones, which may be written otherwise.

    Words that have no times of their own are spread evenly over their stretch, and may start anywhere in it.
    """
    words = counted_words(reference, normalizer)
    timed = [
        each._replace(text=word)
        for each in given
        for word in counted_words(normalizer.hypothesis(each.text), normalizer)
    ]
    spoken: list[SpokenWord] = []
    i = j = 0
    for same in Levenshtein.editops(words, [each.text for each in timed]).as_matching_blocks():
        if others := timed[j : same.b]:  # As "twenty one" stands for 21.
            start, end = others[0].start, others[-1].end
        else:
            start, end = timed[j - 1].end if j else onset, timed[j].start if j < len(timed) else audio_s
        for number, word in enumerate(words[i : same.a], 1):
            spoken.append(SpokenWord(word, start, start + max(0.0, end - start) * number / (same.a - i)))
        i, j = same.a + same.size, same.b + same.size
        spoken += timed[same.b : j]
    return spoken
