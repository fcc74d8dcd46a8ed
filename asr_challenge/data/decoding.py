"""Decodes a recording with PyAV: a whole one to its end, and a segment by seeking to it."""

import io
import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asr_scoring.interface.messages import InputError

from .segments import Segment
from .truncation import is_cut_short

if TYPE_CHECKING:
    from av.container import InputContainer

MAX_SECONDS = 600  # Of one utterance.
_MISSING_END_S = 0.25  # Lossy formats pad or trim a little.
_WARM_UP_S = 0.5  # A lossy decoder needs some frames before its output is right.
_FOR_THE_RESAMPLER_S = 0.05  # On each side of a segment.
# A playlist would make the decoder open other files, so only these containers are read.
_CONTAINERS = "wav,w64,flac,mp3,ogg,aiff,mov,mp4,m4a,matroska,webm,aac,amr,caf,au,nistsphere,asf"
_WITH_EXACT_LENGTHS = ("flac", "mp4", "webm")
_SAMPLES_A_BLOCK = 2**16


class Decoded(NamedTuple):
    samples: NDArray[np.float32]  # A row for each channel.
    rate: int
    start_s: int  # A whole second, at which the samples of every rate coincide.


def decode(path: Path, segment: Segment) -> Decoded:
    """It covers the segment, as far as the recording does."""
    import av  # Slow to load, and audio that is ready needs no decoder.

    if not path.stat().st_size:
        raise InputError(f"the audio {path} is empty.")
    if segment.row is None and is_cut_short(path):
        raise _cut_short(path)
    try:
        with (
            path.open("rb") if segment.row is None else _within_parquet(path, segment.row) as file,
            av.open(file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore") as container,
        ):
            if not container.streams.audio:
                raise InputError(f"the file {path} has no sound in it.")
            return _from_container(path, container, segment)
    except InputError:
        raise
    except (av.FFmpegError, ValueError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or "its format changes part of the way through"
        raise InputError(
            f"the audio {path} cannot be read ({cause}). It may be damaged or cut short. WAV, FLAC, MP3, M4A, WebM, "
            "Ogg and AIFF can be read."
        ) from None


def _from_container(path: Path, container: "InputContainer", segment: Segment) -> Decoded:
    import av

    stream = container.streams.audio[0]
    declared_s = container.duration / av.time_base if container.duration else math.inf
    start_s = max(0, math.floor(min(segment.start_s, declared_s) - _FOR_THE_RESAMPLER_S))
    end_s = math.inf if segment.end_s is None else segment.end_s + _FOR_THE_RESAMPLER_S
    if "mp4" in container.format.name and stream.duration and stream.time_base:
        end_s = min(end_s, float(stream.duration * stream.time_base))  # Only some versions of PyAV drop the padding.
    blocks, rate, reached_s = [], 1, 0.0
    for position, block, rate in _blocks(container, start_s):
        reached_s = (position + block.shape[1]) / rate
        first, last = start_s * rate - position, None if reached_s <= end_s else round(end_s * rate) - position
        blocks.append(block[:, max(0, first) : last if last is None else max(0, last)])
        if min(reached_s, end_s) - segment.start_s > MAX_SECONDS + 1:
            raise InputError(f"the audio {path} is longer than the limit of {MAX_SECONDS:,} s.")
        if reached_s >= end_s:
            break
    is_exact = len(container.streams) == 1 and any(name in container.format.name for name in _WITH_EXACT_LENGTHS)
    if is_exact and container.duration and blocks and reached_s < min(end_s, declared_s) - _MISSING_END_S:
        raise _cut_short(path)
    return Decoded(np.concatenate(blocks, axis=1) if blocks else np.zeros((1, 0), np.float32), rate, start_s)


def _blocks(container: "InputContainer", start_s: int) -> Iterator[tuple[int, NDArray[np.float32], int]]:
    """From before that time on: the number of each block's first sample, its samples, and their rate."""
    import av

    stream = container.streams.audio[0]
    frames = container.decode(stream)
    position, first = 0, next(frames, None)
    if first and first.time is not None and stream.time_base and start_s > _WARM_UP_S:
        origin_s = first.time  # An encoder's delay comes before it.
        container.seek(int((origin_s + start_s - _WARM_UP_S) / stream.time_base), stream=stream)
        frames = container.decode(stream)
        if first := next(frames, None):
            position = round(((first.time or 0) - origin_s) * first.sample_rate)
    # Only the samples' type changes. Interleaved, since PyAV cannot convert planar frames of eight channels.
    to_floats = av.AudioResampler(format="flt", frame_size=_SAMPLES_A_BLOCK)
    for decoded in chain([first], frames, [None]) if first else ():
        for frame in to_floats.resample(decoded):
            yield position, frame.to_ndarray().astype(np.float32).reshape(frame.samples, -1).T, frame.sample_rate
            position += frame.samples


def audio_column(schema: Any) -> str:
    """Of a Parquet file's Arrow schema: the column in which Hugging Face's data sets keep recordings. Or nothing."""
    return next(
        (each.name for each in schema if "bytes: " in str(each.type) and str(each.type).startswith("struct")), ""
    )


def _within_parquet(path: Path, row: int) -> BinaryIO:
    stamp = path.stat().st_mtime_ns
    starts = _row_group_starts(path, stamp)
    group = max(number for number, start in enumerate(starts[:-1]) if start <= row)
    recording = _row_group(path, stamp, group)[row - starts[group]].as_py()
    if not recording or not recording["bytes"]:
        raise InputError(f"row {row + 1} of {path} holds no audio.")
    return io.BytesIO(recording["bytes"])


@lru_cache(maxsize=1)
def _row_group_starts(path: Path, modified_ns: int) -> list[int]:
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(path)
    return [0, *accumulate(metadata.row_group(number).num_rows for number in range(metadata.num_row_groups))]


@lru_cache(maxsize=1)
def _row_group(path: Path, modified_ns: int, group: int) -> Any:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        return file.read_row_group(group, columns=[audio_column(file.schema_arrow)]).column(0)


def _cut_short(path: Path) -> InputError:
    return InputError(f"the audio {path} is cut short: its header promises more. Copy it again.")
