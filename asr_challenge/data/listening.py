"""Where a local report finds each utterance's audio: in the data folder, from which nothing is copied."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from asr_scoring.interface.results import Recordings

from .dataset import Split


def recordings_of(splits: Sequence[Split], out: Path) -> Recordings:
    """A relative address lasts if both folders move, and an absolute one if only the report does."""
    folder = splits[0].folder.resolve()
    bases = [f"{folder.as_uri()}/"]
    with suppress(ValueError):  # They are on two of Windows's drives.
        bases.insert(0, f"{_as_url(os.path.relpath(folder, out.resolve()))}/")
    clips: dict[str, dict[str, tuple[str, float, float]]] = {}
    for split in splits:
        clips[split.name] = {}
        for utterance in (each for each in split.manifest.utterances.values() if each.id in split.seconds):
            path, segment = Path(utterance.audio.replace("\\", "/")), split.segment(utterance)
            start = segment.start_s if segment else 0
            url = _as_url(os.path.relpath(path, folder) if path.is_absolute() else path)
            clips[split.name][utterance.id] = (
                url,
                start,
                round(start + split.seconds[utterance.id], 3) if segment else 0,
            )
    return Recordings(bases=bases, clips=clips)


def _as_url(path: Path | str) -> str:
    return quote(os.fsencode(Path(path).as_posix()))
