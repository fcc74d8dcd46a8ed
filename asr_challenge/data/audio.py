"""Any recording, or a segment of one, as 16 kHz mono 16-bit samples. PyAV decodes it, always to its end."""

import wave
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from asr_ingestion.interface import SAMPLE_RATE, Clip, RunFailure
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import parse_number

from .truncation import is_cut_short

MAX_SECONDS = 600  # Of one utterance.
MAX_RECORDING_SECONDS = 6 * 3600  # Of a recording that is cut into segments.
_SEGMENT_OVERRUN_S = 0.1  # Manifests round their times, and lossy formats pad or trim a little.
_MISSING_END_S = 0.25  # Likewise, for the length that a file declares.
_LOUDEST_FLOAT = 16  # Full scale is 1, and lossy formats overshoot it. Far above it, the scale is wrong.
# A playlist would make the decoder open other files, so only these containers are read.
_CONTAINERS = "wav,w64,flac,mp3,ogg,aiff,mov,mp4,m4a,matroska,webm,aac,amr,caf,au,nistsphere,asf"
_WITH_EXACT_LENGTHS = ("flac", "mp4", "webm")
_SAMPLES_A_BLOCK = 2**16

Samples = NDArray[np.float32]


class Segment(NamedTuple):
    start_s: float
    end_s: float | None  # None is the recording's end.


def parse_segment(start: str, end: str, duration: str) -> Segment | None:
    """From a manifest's cells. A duration alone is only the length of the whole file."""
    start, end, duration = start.strip(), end.strip(), duration.strip()
    if not start and not end:
        return None
    start_s = parse_number("its segment", "the start", start or 0)
    end_s = None
    if end:
        end_s = parse_number("its segment", "the end", end)
    elif duration:
        end_s = start_s + parse_number("its segment", "the duration", duration)
    return Segment(start_s, end_s)


def seconds(path: Path, segment: Segment | None = None) -> float:
    """Raises InputError if it cannot be used."""
    samples = 0 if segment else samples_if_ready(path)
    length = (samples or len(pcm(path, segment)) // 2) / SAMPLE_RATE
    require_short_enough(path, length)
    return length


def require_short_enough(path: Path, length_s: float) -> None:
    if length_s > MAX_SECONDS:
        raise InputError(f"the audio {path} lasts {length_s:,.0f} s, past the limit of {MAX_SECONDS} s.")


def samples_if_ready(path: Path) -> int:
    """Its length if the ingestion program can read it as it is, and otherwise 0."""
    try:
        with wave.open(str(path)) as file:
            samples: int = file.getnframes()
        Clip("", "", str(path), samples).pcm(start=samples - 1)
    except (OSError, EOFError, RuntimeError, wave.Error, RunFailure):
        return 0
    return samples


def pcm(path: Path, segment: Segment | None = None) -> bytes:
    if not path.is_file():
        raise InputError(f"the audio {path} is missing. Paths are relative to the data folder.")
    if not segment:
        samples = samples_if_ready(path)
        return Clip("", "", str(path), samples).pcm() if samples else _decoded(path, MAX_SECONDS)
    whole = _last_recording(path, path.stat().st_mtime_ns)
    if isinstance(whole, InputError):
        raise InputError(str(whole))
    length = len(whole) / 2 / SAMPLE_RATE
    start_s, end_s = segment.start_s, length if segment.end_s is None else segment.end_s
    first, last = (round(min(max(each, 0), length) * SAMPLE_RATE) for each in (start_s, end_s))
    if start_s < 0 or last <= first or end_s > length + _SEGMENT_OVERRUN_S:
        raise InputError(
            f"the segment from {start_s:g} to {end_s:g} s is not within {path}, which lasts {length:.2f} s. "
            "Are its times in seconds?"
        )
    return whole[2 * first : 2 * last]


def write(path: Path, blocks: Iterable[bytes]) -> int:
    """Returns the number of samples. Tags in the source, which may name a speaker, are not carried over."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            file.writeframesraw(block)
        return file.tell()


@lru_cache(maxsize=1)
def _last_recording(path: Path, modified_ns: int) -> bytes | InputError:
    """A failure is kept too, so that a broken recording is not decoded again for each of its segments."""
    try:
        return _decoded(path, MAX_RECORDING_SECONDS)
    except InputError as error:
        return error


def _decoded(path: Path, max_seconds: float) -> bytes:
    if not path.stat().st_size:
        raise InputError(f"the audio {path} is empty.")
    if is_cut_short(path):
        raise _cut_short(path)
    mixed, energies, mixed_energy = _mixed_down(path, max_seconds, channel=None)
    # Even unrelated channels keep 1/n of their energy in the mix. With far less, they have cancelled each other.
    if mixed_energy < energies.mean() / len(energies) / 4:
        mixed, _, _ = _mixed_down(path, max_seconds, channel=int(energies.argmax()))
    if not mixed:
        raise InputError(f"the audio {path} is empty.")
    return mixed


def _mixed_down(path: Path, max_seconds: float, channel: int | None) -> tuple[bytes, NDArray[np.float64], float]:
    """One channel, or the mean of all; then the energy of each channel, and of that mix."""
    parts, energies, mixed_energy, resampler = [], np.zeros(1), 0.0, None
    for block, rate in _blocks(path, max_seconds):
        if not np.isfinite(block).all():
            raise InputError(f"the audio {path} has samples that are not numbers.")
        if np.abs(block).max() > _LOUDEST_FLOAT:
            raise InputError(f"the audio {path} has floating-point samples far outside -1 to 1. Save it as 16-bit.")
        mono = block.mean(axis=0) if channel is None else block[channel]
        energies = energies + np.square(block).sum(axis=1)
        mixed_energy += float(np.square(mono).sum())
        if rate != SAMPLE_RATE:
            resampler = resampler or soxr.ResampleStream(rate, SAMPLE_RATE, 1)
            mono = resampler.resample_chunk(np.ascontiguousarray(mono))
        parts.append(_to_16_bits(mono))
    if resampler:
        parts.append(_to_16_bits(resampler.resample_chunk(np.zeros(0, np.float32), last=True)))
    return b"".join(parts), energies, mixed_energy


def _blocks(path: Path, max_seconds: float) -> Iterator[tuple[Samples, int]]:
    """Each block has a row for every channel."""
    import av  # Slow to load, and audio that is ready needs no decoder.

    try:
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as container:
            if not container.streams.audio:
                raise InputError(f"the file {path} has no sound in it.")
            stream, length = container.streams.audio[0], 0.0
            # Only the samples' type changes. Interleaved, since PyAV cannot convert planar frames of eight channels.
            to_floats = av.AudioResampler(format="flt", frame_size=_SAMPLES_A_BLOCK)
            for decoded in chain(container.decode(stream), [None]):
                for frame in to_floats.resample(decoded):
                    length += frame.samples / frame.sample_rate
                    if length > max_seconds:
                        raise InputError(f"the audio {path} is longer than the limit of {max_seconds:,} s.")
                    yield frame.to_ndarray().astype(np.float32).reshape(frame.samples, -1).T, frame.sample_rate
            is_exact = len(container.streams) == 1 and any(
                name in container.format.name for name in _WITH_EXACT_LENGTHS
            )
            if is_exact and container.duration and length < container.duration / av.time_base - _MISSING_END_S:
                raise _cut_short(path)
    except InputError:
        raise
    except (av.FFmpegError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "its format changes part of the way through"
        raise InputError(
            f"the audio {path} cannot be read ({cause}). It may be damaged or cut short. WAV, FLAC, MP3, M4A, WebM, "
            "Ogg and AIFF can be read."
        ) from None


def _to_16_bits(samples: Samples) -> bytes:
    return np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes()


def _cut_short(path: Path) -> InputError:
    return InputError(f"the audio {path} is cut short: its header promises more. Copy it again.")
