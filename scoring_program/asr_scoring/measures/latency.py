"""Latency of one streamed utterance. Times are in seconds, on the clock of its record."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ..reading.partials import Event, Stream
from ..text.first_words import first_word
from ..text.normalizer import Normalizer

STEP_S = 0.1  # Between one chunk and the next.


class Parts(NamedTuple):
    """Of the time until some text appeared, by the call to the model in which it did. They add up to that time."""

    waiting: float  # Until that call's chunk was due. A chunk is sent at its own start, so this can be negative.
    computing: float  # In that call.
    backlog: float  # While the chunk was due, and earlier calls had yet to end.


@dataclass(frozen=True)
class Latency:
    """Without an onset there is no TTFT. Without the times of the model's calls there are no parts."""

    ttft: float | None
    ttft_stable: float | None
    ttlt: float
    ttlt_model: float | None
    ttft_stable_parts: Parts | None
    ttlt_parts: Parts | None


def measure(stream: Stream, speech_start: float | None, normalizer: Normalizer) -> Latency:
    """With onset = start + speech_start:

    TTFT = the first event with a word (or the last) − onset
    TTFT-stable = the earliest event from which the first word is always the final's − onset
    TTLT = the final − the end of the audio; the model's own part of it begins at the end of input
    """
    own = None if stream.input_finished is None else stream.final_time - stream.input_finished
    ttlt, ttlt_parts = stream.final_time - stream.audio_end, _parts(stream, stream.audio_end, stream.final_time)
    if speech_start is None:
        return Latency(None, None, ttlt, own, None, ttlt_parts)
    onset = stream.start + speech_start
    first = next((event for event in stream.events if first_word(event.text, normalizer)), stream.events[-1])
    stable = stream.events[-1]
    if word := first_word(stream.final, normalizer):
        for event in reversed(stream.events):
            if first_word(event.text, normalizer) != word:
                break
            stable = event
    return Latency(
        first.time - onset,
        stable.time - onset,
        ttlt,
        own,
        _parts(stream, onset, stable.time, stable.chunks_done),
        ttlt_parts,
    )


def _call_starts(stream: Stream) -> list[float]:
    """One for each chunk, and the last for the end of input."""
    return [max(stream.start + number * STEP_S, end) for number, end in enumerate([stream.start, *stream.chunk_ends])]


def _parts(stream: Stream, since: float, shown: float, chunks_done: int | None = None) -> Parts | None:
    if not stream.chunk_ends:
        return None
    starts = _call_starts(stream)
    begun = starts if chunks_done is None else starts[: chunks_done + 1]
    call = max(0, bisect_right(begun, shown) - 1)  # Text that came between two calls counts for the earlier.
    due = stream.start + call * STEP_S
    return Parts(waiting=due - since, computing=shown - starts[call], backlog=starts[call] - due)


def chunk_seconds(stream: Stream) -> list[float]:
    return [end - start for start, end in zip(_call_starts(stream), stream.chunk_ends, strict=False)]


def changes(stream: Stream) -> list[Event]:
    """The events at which the visible text changed."""
    events = [Event(stream.start, ""), *stream.events]
    return [later for earlier, later in pairwise(events) if later.text.split() != earlier.text.split()]


def revises(earlier: str, later: str) -> bool:
    """Whether `later` takes back something shown, rather than only adding to it."""
    return not " ".join(later.split()).startswith(" ".join(earlier.split()))
