"""Latency of one streamed utterance. Times are in seconds, on the clock of its record."""

from dataclasses import dataclass
from itertools import pairwise

from ..reading.partials import Event, Stream
from ..text.first_words import first_word
from ..text.normalizer import Normalizer


@dataclass(frozen=True)
class Latency:
    ttft: float
    ttft_stable: float
    ttlt: float
    ttlt_model: float | None


def measure(stream: Stream, speech_start: float, normalizer: Normalizer) -> Latency:
    """With onset = start + speech_start:

    TTFT = the first event with a word (or the last) − onset
    TTFT-stable = the earliest event from which the first word is always the final's − onset
    TTLT = the final − the end of the audio; the model's own part of it begins at the end of input
    """
    onset = stream.start + speech_start
    first = next((event for event in stream.events if first_word(event.text, normalizer)), stream.events[-1])
    stable = stream.events[-1]
    if word := first_word(stream.final, normalizer):
        for event in reversed(stream.events):
            if first_word(event.text, normalizer) != word:
                break
            stable = event
    own = None if stream.input_finished is None else stream.final_time - stream.input_finished
    return Latency(first.time - onset, stable.time - onset, stream.final_time - stream.audio_end, own)


def changes(stream: Stream) -> list[Event]:
    """The events at which the visible text changed."""
    events = [Event(stream.start, ""), *stream.events]
    return [later for earlier, later in pairwise(events) if later.text.split() != earlier.text.split()]


def revises(earlier: str, later: str) -> bool:
    """Whether `later` takes back something shown, rather than only adding to it."""
    return not " ".join(later.split()).startswith(" ".join(earlier.split()))
