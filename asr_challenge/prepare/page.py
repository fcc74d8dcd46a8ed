"""prepare.html. It plays the clips from the data folder, so it holds no audio and loads nothing from the network."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from asr_ingestion.interface import SAMPLE_RATE
from asr_scoring.interface.results import write_page

from ..data.listening import loudness
from ..data.onsets.finder import Onset, contradiction
from .clips import Clip
from .summary import Summary

PAGE = "prepare.html"
_TEMPLATES = Path(__file__).parent / "templates"
_COLUMNS, _HALF_HEIGHT = 600, 40
_SHOWN_S, _SHOWN_AFTER_ONSET_S = 5, 2  # A longer clip is cut, or a tenth of a second could not be seen.


class Drawn(NamedTuple):
    clip: Clip
    onset: Onset
    doubt: str
    url: str
    offset_s: float  # Of the clip within the file at `url`.
    shown_s: float
    outline: str  # An SVG path.

    @property
    def onset_x(self) -> float:
        return round(_COLUMNS * min(1, max(0, self.onset.seconds) / self.shown_s), 1)


def write(folder: Path, out: Path, summary: Summary, paths: Mapping[Path, Path]) -> None:
    """Writes it in `folder`, to be moved to `out`. `paths` says where each clip's audio is by now."""
    drawn = {
        split.name: [_draw(clip, split.subset.onsets[clip.entry.id], paths[clip.path], out) for clip in split.streamed]
        for split in summary.splits
    }
    write_page(
        folder / PAGE,
        _TEMPLATES / PAGE,
        summary=summary,
        about={
            "Data": out.resolve().name,
            "Read as": summary.layout,
            "Splits": ", ".join(each.name for each in summary.splits),
        },
        drawn={name: sorted(clips, key=lambda each: not each.doubt) for name, clips in drawn.items()},
    )


def _draw(clip: Clip, onset: Onset, path: Path, out: Path) -> Drawn:
    pcm = Clip(clip.entry, clip.seconds, path, clip.segment).pcm()
    shown_s = min(clip.seconds, max(_SHOWN_S, onset.seconds + _SHOWN_AFTER_ONSET_S))
    heights = loudness(pcm[: 2 * round(shown_s * SAMPLE_RATE)], _COLUMNS, _HALF_HEIGHT)
    outline = "".join(f"M{x}.5 {-height}v{2 * height}" for x, height in enumerate(heights) if height)
    doubt = contradiction(pcm, onset.seconds) if 0 <= onset.seconds < clip.seconds else "the onset is outside the clip"
    url = quote(os.fsencode(Path(os.path.relpath(path, out)).as_posix()))
    return Drawn(clip, onset, doubt, f"./{url}", clip.segment.start_s if clip.segment else 0, shown_s, outline)
