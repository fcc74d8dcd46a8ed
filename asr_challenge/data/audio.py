"""Audio in any format that libsndfile reads, as 16 kHz mono 16-bit WAV."""

import re
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asr_ingestion.interface import SAMPLE_RATE, Clip, RunFailure
from asr_scoring.interface import InputError

MAX_SECONDS = 600
_BLOCK = 2**16
_LENGTH_UNKNOWN = 0x7FFF0000  # Recorders that write to a pipe declare about this much, or more.


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"the audio {path} is missing. Paths are relative to the data folder.")
    if not path.stat().st_size:
        raise InputError(f"the audio {path} is empty.")
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except (soundfile.SoundFileError, TypeError) as error:
        cause = getattr(error, "error_string", "it has no header").rstrip(".")
        raise InputError(f"the audio {path} cannot be read ({cause}). Use WAV, FLAC, MP3, Ogg, Opus or AIFF.") from None


def seconds(path: Path) -> float:
    with _opened(path) as file:
        length: float = file.frames / file.samplerate
        declared = re.search(r"^data : (\d+) \(should be", file.extra_info, re.MULTILINE)
    if length * SAMPLE_RATE < 1:
        raise InputError(f"the audio {path} is empty.")
    if declared and 0 < int(declared[1]) < _LENGTH_UNKNOWN:
        raise InputError(f"the audio {path} is cut short: its header promises more. Copy it again.")
    if length > MAX_SECONDS:
        raise InputError(f"the audio {path} lasts {length:,.0f} s, past the limit of {MAX_SECONDS} s.")
    return length


def is_ready(path: Path, samples: int) -> bool:
    """Whether the ingestion program can read it as it is."""
    try:
        Clip("", "", str(path), samples).pcm(start=samples - 1)
    except RunFailure:
        return False
    return True


def pcm_blocks(path: Path) -> Iterator[bytes]:
    with _opened(path) as file:
        resampler = None if file.samplerate == SAMPLE_RATE else soxr.ResampleStream(file.samplerate, SAMPLE_RATE, 1)
        last = False
        while not last:
            block = file.read(_BLOCK, dtype="float32", always_2d=True).mean(axis=1)
            last = len(block) < _BLOCK
            if not np.isfinite(block).all():
                raise InputError(f"the audio {path} has samples that are not numbers.")
            if resampler:
                block = resampler.resample_chunk(block, last=last)
            yield np.clip(np.rint(block * 32768), -32768, 32767).astype("<i2").tobytes()


def write(path: Path, blocks: Iterable[bytes]) -> int:
    """Returns the number of samples. Tags in the source, which may name a speaker, are not carried over."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            file.writeframesraw(block)
        return file.tell()
