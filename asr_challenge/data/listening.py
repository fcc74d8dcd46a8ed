"""Where a local report finds each utterance's audio: in the data folder, from which only the waveforms are taken.

A page that is opened from a disk may play a file, but not read it.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np

from asr_scoring.interface.results import Recordings

from .dataset import Split

# Of a waveform. In a large set each has fewer, so that the report stays small.
_FEWEST_PARTS, _MOST_PARTS, _PARTS_IN_ALL = 40, 400, 800_000


def recordings_of(splits: Sequence[Split], out: Path) -> Recordings:
    """A relative address lasts if both folders move, and an absolute one if only the report does."""
    folder = splits[0].folder.resolve()
    bases = [f"{folder.as_uri()}/"]
    with suppress(ValueError):  # They are on two of Windows's drives.
        bases.insert(0, f"{_as_url(os.path.relpath(folder, out.resolve()))}/")
    usual_parts = max(
        _FEWEST_PARTS, min(_MOST_PARTS, _PARTS_IN_ALL // (sum(len(split.seconds) for split in splits) or 1))
    )
    clips: dict[str, dict[str, tuple[str, float, float, str]]] = {}
    for split in splits:
        clips[split.name] = {}
        for utterance in (each for each in split.manifest.utterances.values() if each.id in split.seconds):
            path, segment = Path(utterance.audio.replace("\\", "/")), split.segment(utterance)
            url = _as_url(os.path.relpath(path, folder) if path.is_absolute() else path)
            heights = loudness(split.pcm(utterance), _MOST_PARTS if utterance.id in split.onsets else usual_parts, 15)
            start, seconds = segment.start_s if segment else 0, round(split.seconds[utterance.id], 3)
            clips[split.name][utterance.id] = (url, start, seconds, bytes(heights).hex()[1::2])
    return Recordings(bases=bases, clips=clips)


def loudness(pcm: bytes, parts: int, highest: int) -> list[int]:
    """Of each part of a clip, from 0 to `highest`. It goes by the square root, which shows faint sounds."""
    samples = np.abs(np.frombuffer(pcm, "<i2").astype(np.int32))
    peaks = np.maximum.reduceat(samples, np.arange(parts) * len(samples) // parts)
    heights: list[int] = np.round(highest * np.sqrt(peaks / max(1, peaks.max()))).astype(int).tolist()
    return heights


def _as_url(path: Path | str) -> str:
    return quote(os.fsencode(Path(path).as_posix()))
