"""Reads <split>.partial_results.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, first_few, quoted
from .text_files import check_length, read_text
from .values import parse_json, parse_number

MAX_EVENTS = 100_000
MAX_SPAN_S = 1e6


class Event(NamedTuple):
    time: float
    text: str
    chunks_done: int | None = None  # How many the model had finished with. None for the final.


@dataclass(frozen=True)
class Stream:
    """One utterance's Pass 2 record. The last event is the final."""

    events: list[Event]
    start: float
    audio_end: float
    final_time: float
    input_finished: float | None = None
    disturbed: bool = False  # Something other than the model slowed it.
    estimate: bool = False  # A quick run worked out its times.
    chunk_ends: Sequence[float] = ()  # When the model had finished with each chunk.

    @property
    def final(self) -> str:
        return self.events[-1].text


def read_partials(path: Path, onsets: Mapping[str, float | None]) -> dict[str, Stream]:
    """The records of the streaming manifest's ids."""
    return to_streams(path, parse_json(path, read_text(path)), onsets)


def to_streams(path: Path, records: Any, onsets: Mapping[str, float | None]) -> dict[str, Stream]:
    if not isinstance(records, dict):
        raise InputError(f"{path} must hold one JSON object, with a record for each id.")
    if records.keys().isdisjoint(onsets):
        raise InputError(
            f"{path} has no id in common with the streaming manifest: it has {first_few(records) or 'none'}, "
            f"and the manifest {first_few(onsets)}. Is it for another split?"
        )
    return {
        name: _stream(f"{path}, id {quoted(name)}", records[name], onsets[name] or 0)
        for name in onsets
        if name in records
    }


def _stream(where: str, record: Any, speech_start: float) -> Stream:
    events, timing = _field(where, record, "events"), _field(where, record, "timing")
    if not isinstance(events, list) or not events:
        raise InputError(f"{where}: 'events' must be a list that ends with a 'final_visible' event.")
    if len(events) > MAX_EVENTS:
        raise InputError(f"{where}: {len(events):,} events are past the limit of {MAX_EVENTS:,}.")
    stream = Stream(
        [_event(f"{where}, event {number}", event, number == len(events)) for number, event in enumerate(events, 1)],
        start=_time(where, timing, "audio_send_start_time"),
        audio_end=_time(where, timing, "audio_end_oracle_time"),
        final_time=_time(where, timing, "final_visible_time"),
        input_finished=_time(where, timing, "input_finished_time") if "input_finished_time" in timing else None,
        disturbed=record.get("disturbed") is True,
        estimate=record.get("estimate") is True,
        chunk_ends=_chunk_ends(where, timing),
    )
    _check_times(where, stream, speech_start)
    return stream


def _chunk_ends(where: str, timing: dict[str, Any]) -> list[float]:
    times = timing.get("chunk_done_times", [])
    start, end = timing["audio_send_start_time"], timing["final_visible_time"]
    if not isinstance(times, list) or not all(type(time) in (int, float) for time in times):
        raise InputError(f"{where}: 'chunk_done_times' must be a list of times.")
    if times and not all(earlier <= later for earlier, later in pairwise([float(start), *times, float(end)])):
        raise InputError(f"{where}: time runs backwards in 'chunk_done_times'.")
    return times


def _check_times(where: str, stream: Stream, speech_start: float) -> None:
    for number, (earlier, later) in enumerate(pairwise(stream.events), 2):
        if later.time < earlier.time:
            raise InputError(
                f"{where}, event {number}: time runs backwards, from {earlier.time} to {later.time}. "
                "Stamp the events in order, from one monotonic clock."
            )
    if min(stream.audio_end, stream.final_time) < stream.start:
        raise InputError(f"{where}: time runs backwards: the audio's end or the final is before audio_send_start_time.")
    times = [stream.start, stream.audio_end, stream.final_time, stream.events[0].time, stream.events[-1].time]
    times += [] if stream.input_finished is None else [stream.input_finished]
    if max(times) - min(times) > MAX_SPAN_S or abs(stream.final_time - stream.events[-1].time) > 1:
        raise InputError(f"{where}: the events and 'timing' disagree. Give all times in seconds, from one clock.")
    if stream.start + speech_start > stream.audio_end + 1:
        raise InputError(f"{where}: mfa_speech_start is {speech_start}, after the end of the audio. Is it in seconds?")


def _event(where: str, event: Any, last: bool) -> Event:
    if (_field(where, event, "event") == "final_visible") != last:
        raise InputError(f"{where}: the last event, and no other, must be 'final_visible'.")
    text = _field(where, event, "text")
    if not isinstance(text, str | None):
        raise InputError(f"{where}: 'text' is {quoted(text)}, not a string.")
    if (done := event.get("chunks_done")) is not None and (type(done) is not int or done < 0):
        raise InputError(f"{where}: 'chunks_done' is {quoted(done)}, not a count.")
    return Event(_time(where, event, "time"), check_length(where, text or "").encode("utf-8", "replace").decode(), done)


def _time(where: str, holder: Any, key: str) -> float:
    return parse_number(where, key, _field(where, holder, key))


def _field(where: str, holder: Any, key: str) -> Any:
    if not isinstance(holder, dict) or key not in holder:
        raise InputError(f"{where}: {key!r} is missing. The file must have SAPC2's partial_results layout.")
    return holder[key]
