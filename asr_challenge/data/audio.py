"""Any recording, or a segment of one, as 16 kHz mono 16-bit samples."""

import wave
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from asr_ingestion.interface import SAMPLE_RATE, Clip, RunFailure
from asr_scoring.interface.messages import InputError

from .decoding import MAX_SECONDS, decode
from .segments import UNCLEAR_CHANNEL, Segment

_SEGMENT_OVERRUN_S = 0.1  # Manifests round their times, and lossy formats pad or trim a little.
_LOUDEST_FLOAT = 16  # Full scale is 1, and lossy formats overshoot it. Far above it, the scale is wrong.

Samples = NDArray[np.float32]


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
    if not segment and (samples := samples_if_ready(path)):
        return Clip("", "", str(path), samples).pcm()
    segment = segment or Segment()
    channels, rate, start_s = decode(path, segment)
    mono = _one_channel(path, channels, segment.channel)
    if rate != SAMPLE_RATE and len(mono):
        mono = soxr.resample(np.ascontiguousarray(mono), rate, SAMPLE_RATE)
    reached_s = start_s + len(mono) / SAMPLE_RATE
    end_s = reached_s if segment.end_s is None else segment.end_s
    first, last = (round((min(each, reached_s) - start_s) * SAMPLE_RATE) for each in (segment.start_s, end_s))
    if segment.is_timed and (segment.start_s < 0 or last <= first or end_s > reached_s + _SEGMENT_OVERRUN_S):
        raise InputError(
            f"the segment from {segment.start_s:g} to {end_s:g} s is not within {path}. Are its times in seconds?"
        )
    if last <= first:
        raise InputError(f"the audio {path} is empty.")
    return np.clip(np.rint(mono[first:last] * 32768), -32768, 32767).astype("<i2").tobytes()


def _one_channel(path: Path, channels: Samples, wanted: int | None) -> Samples:
    if not np.isfinite(channels).all():
        raise InputError(f"the audio {path} has samples that are not numbers.")
    if np.abs(channels).max(initial=0) > _LOUDEST_FLOAT:
        raise InputError(f"the audio {path} has floating-point samples far outside -1 to 1. Save it as 16-bit.")
    if len(channels) == 1:
        wanted = 0
    elif wanted == UNCLEAR_CHANNEL:
        raise InputError(f"the audio {path} has {len(channels)} channels, and 1 could be either. Write A or B.")
    elif wanted is None:
        mixed: Samples = channels.mean(axis=0)
        energies = np.square(channels).sum(axis=1)
        # Even unrelated channels keep 1/n of their energy in the mix. With far less, they have cancelled each other.
        if np.square(mixed).sum() >= energies.mean() / len(channels) / 4:
            return mixed
        wanted = int(energies.argmax())
    elif wanted >= len(channels):
        raise InputError(f"the audio {path} has {len(channels)} channels, and its row names a later one.")
    chosen: Samples = channels[wanted]
    return chosen


def write(path: Path, blocks: Iterable[bytes]) -> int:
    """Returns the number of samples. Tags in the source, which may name a speaker, are not carried over."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            file.writeframesraw(block)
        return file.tell()
