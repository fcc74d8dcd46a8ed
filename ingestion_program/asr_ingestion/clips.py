"""The audio that a run sends. The manifests here are the clean ones that `asr-challenge` writes.

manifest/<split>.csv    id, audio_filepath, samples, streamed (1 or 0)
"""

import csv
import hashlib
import io
import wave
from pathlib import Path
from typing import NamedTuple

from . import INGESTION_PACKAGE
from .failures import EXHAUSTED, OrganizerError
from .job import Job
from .untrusted.host import SAMPLE_RATE

CLIP_COLUMNS = ("id", "audio_filepath", "samples", "streamed")
_UNREADABLE = "The test audio on this worker is missing, damaged, or not that of this competition."


class Clip(NamedTuple):
    split: str
    id: str
    path: str
    samples: int
    streamed: bool = False

    @property
    def seconds(self) -> float:
        return self.samples / SAMPLE_RATE

    def pcm(self, start: int = 0) -> bytes:
        try:
            with wave.open(self.path) as audio:
                audio.setpos(start)
                data: bytes = audio.readframes(self.samples)
                if audio.getparams()[:3] != (1, 2, SAMPLE_RATE) or len(data) != 2 * (self.samples - start):
                    raise ValueError(f"not {self.samples} samples of 16 kHz mono 16-bit audio")
                return data
        except (OSError, EOFError, ValueError, RuntimeError, wave.Error) as error:
            if isinstance(error, OSError) and error.errno in EXHAUSTED:
                raise  # A submission can bring that about, so it says nothing of the data.
            raise OrganizerError("data", _UNREADABLE, f"{self.path}: {error!r}", cause="data") from None


def public_clip() -> Clip:
    path = str(INGESTION_PACKAGE / "public_clip.wav")
    with wave.open(path) as audio:
        return Clip("", "", path, audio.getnframes())


def read_clips(folder: Path, job: Job) -> list[Clip]:
    """Every split's clips in manifest order, each checked down to its last sample."""
    clips = []
    for split in job.splits:
        path = folder / "manifest" / f"{split}.csv"
        data = path.read_bytes() if path.is_file() else b""
        if hashlib.sha256(data).hexdigest() != job.digests[split]:
            detail = f"{path} is not the one that was bundled. Copy worker_data again."
            raise OrganizerError("data", _UNREADABLE, detail, cause="data")
        _, *rows = csv.reader(io.StringIO(data.decode(), newline=""))
        clips += [Clip(split, name, str(folder / audio), int(size), flag == "1") for name, audio, size, flag in rows]
    for clip in clips:
        clip.pcm(start=clip.samples - 1)
    return clips
