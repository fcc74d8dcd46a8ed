"""Writes the data folder's manifests."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from asr_scoring.interface.reading import ONSET, columns

from ..data.dataset import write_manifest
from ..data.onsets.finder import Onset
from .clips import Clip

# A reader would take these for ours: for example, it would cut a segment out of a clip that is cut already.
_RESERVED = {*columns.IDS, *columns.REFERENCES, *columns.STARTS, *columns.ENDS, columns.DURATION, columns.CHANNEL}
_RESERVED |= {"speaker", "audio_filepath", ONSET}


def write_split(folder: Path, name: str, clips: Sequence[Clip], paths: Mapping[Path, str]) -> None:
    """`paths` has each clip's audio_filepath."""
    others = list(dict.fromkeys(column for clip in clips for column in clip.entry.columns))
    header = ["id", "speaker", "audio_filepath", "duration", "text"]
    for column in others:
        while column in _RESERVED or column in header:
            column = f"corpus_{column}"
        header.append(column)
    rows: list[list[object]] = []
    for clip in clips:
        entry = clip.entry
        cells = [entry.columns.get(column, "") for column in others]
        rows.append([entry.id, entry.speaker, paths[clip.path], round(clip.seconds, 3), entry.text, *cells])
    if any(clip.entry.onset is not None and not clip.entry.is_streamed for clip in clips):
        header.append(ONSET)
        for row, clip in zip(rows, clips, strict=True):
            row.append(clip.entry.onset)
    write_manifest(folder, name, header, rows)


def write_streaming(folder: Path, name: str, clips: Sequence[Clip], onsets: Mapping[str, Onset]) -> None:
    rows = [(clip.entry.id, *onsets[clip.entry.id]) for clip in clips if clip.entry.id in onsets]
    write_manifest(folder, f"{name}_streaming", ("id", ONSET, "onset_from"), rows)
