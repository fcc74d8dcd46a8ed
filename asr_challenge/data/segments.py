"""Which part of a file an utterance is."""

from collections.abc import Iterable
from typing import NamedTuple

from asr_scoring.interface.reading import parse_number

UNCLEAR_CHANNEL = -1  # It is called 1, and nothing shows whether the counting starts at 0.
_NAMED_CHANNELS = {"a": 0, "b": 1, "l": 0, "r": 1, "left": 0, "right": 1}


class Segment(NamedTuple):
    start_s: float = 0
    end_s: float | None = None  # None is the recording's end.
    channel: int | None = None  # From 0. None is all of them, mixed. A recording with one channel ignores it.
    row: int | None = None  # Of a Parquet file that holds the recording.

    @property
    def is_timed(self) -> bool:
        return bool(self.start_s) or self.end_s is not None


def parse_segment(start: str, end: str, duration: str, channel: int | None = None) -> Segment | None:
    """From a manifest's cells. A duration alone is only the length of the whole file."""
    start, end, duration = start.strip(), end.strip(), duration.strip()
    if not start and not end:
        return None if channel is None else Segment(channel=channel)
    start_s = parse_number("its segment", "the start", start or 0)
    end_s = None
    if end:
        end_s = parse_number("its segment", "the end", end)
    elif duration:
        end_s = start_s + parse_number("its segment", "the duration", duration)
    return Segment(start_s, end_s, channel)


def channel_numbers(cells: Iterable[str]) -> dict[str, int]:
    """For a whole column `channel`. Empty if it means something else, such as a radio station."""
    written = {cell: cell.strip().lower() for cell in set(cells) if cell.strip()}
    if all(name in _NAMED_CHANNELS for name in written.values()):
        return {cell: _NAMED_CHANNELS[name] for cell, name in written.items()}
    if not all(name.isdecimal() and len(name) <= 2 for name in written.values()):
        return {}
    numbers = {cell: int(name) for cell, name in written.items()}
    if set(numbers.values()) == {1}:
        return dict.fromkeys(numbers, UNCLEAR_CHANNEL)
    first = min(1, *numbers.values())
    return {cell: number - first for cell, number in numbers.items()}
