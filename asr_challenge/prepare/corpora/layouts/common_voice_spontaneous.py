"""Mozilla's Common Voice Spontaneous Speech, for one language."""

from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.reading import read_table

from ..entries import REPORTED, Dropped, Entry, Found, Layout
from ..tables import read_entries, start_of
from ..tree import Tree


def _find(tree: Tree) -> list[Path]:
    return [path for path in tree.with_suffix(".tsv") if path.name.startswith("ss-corpus-")]


def _read(tree: Tree, tables: list[Path]) -> Iterator[Found]:
    if len(tables) > 1:
        raise InputError(f"It has several languages or releases: {first_few(map(tree.name_of, tables))}. Give one.")
    (path,) = tables
    reports = path.with_name(path.name.replace("ss-corpus-", "ss-reported-audios-"))
    rows = read_table(reports, ["audio_file"], ["reason"]) if reports.exists() and start_of(reports) else []
    reasons = {row.cells["audio_file"].strip(): row.cells.get("reason", "") for row in rows}
    for found in read_entries(tree, path, "", [path.parent / "audios", path.parent]):
        if isinstance(found, Entry) and found.audio.name in reasons:
            found = Dropped(found.where, found.id, REPORTED, reasons[found.audio.name])
        yield found


LAYOUT = Layout("Common Voice Spontaneous Speech", "audios/, with ss-corpus-<language>.tsv", 45, _find, _read)
