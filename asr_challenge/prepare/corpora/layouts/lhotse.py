"""lhotse's manifests: cuts, or recordings beside their supervisions. Each supervision is an utterance."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asr_scoring.interface.messages import InputError, quoted
from asr_scoring.interface.reading import Source, as_cell, column_name, parse_json, without_gz

from ....data.segments import Segment
from ..entries import BAD_ROW, COMMAND, NO_AUDIO, Dropped, Entry, Found, Layout
from ..tables import start_of
from ..tree import Tree
from .kaldi import file_in

_SUFFIXES = (".jsonl", ".jsonl.gz")
_UP_TO_THE_SPLIT = re.compile(r".*(cuts|supervisions)[-_.]?")  # As in librispeech_cuts_test-clean.
_KEPT = ("gender", "language")

Json = dict[str, Any]


def _having(paths: list[Path], *keys: str) -> list[Path]:
    return [path for path in paths if all(f'"{key}"' in start_of(path).partition("\n")[0] for key in keys)]


def _find(tree: Tree) -> list[Path]:
    """Where there are both, the cuts only repeat the supervisions."""
    listed = _having(tree.with_suffix(*_SUFFIXES), "recording_id", "channel", "start")
    cuts = _having(listed, "supervisions")
    return [path for path in listed if path not in cuts] or cuts


def _objects(path: Path) -> Iterator[tuple[int, Any]]:
    return ((number, parse_json(path, line, number)) for number, line in Source(path).filled_lines.items())


def _read(tree: Tree, manifests: list[Path]) -> Iterator[Found]:
    beside = sorted({each for path in manifests for each in path.parent.glob("[!.]*") if each.name.endswith(_SUFFIXES)})
    lists = [path for path in _having(beside, "sources") if not _having([path], "supervisions")]
    recordings = {each.get("id"): each for path in lists for _, each in _objects(path) if isinstance(each, dict)}
    for path in manifests:
        split = _UP_TO_THE_SPLIT.sub("", without_gz(path).stem)
        for number, listed in _objects(path):
            where = tree.name_of(path, number)
            try:
                if "supervisions" not in listed:
                    yield _entry(tree, path, where, split, listed, recordings.get(listed["recording_id"]), 0)
                for each in listed.get("supervisions", ()):
                    yield _entry(tree, path, where, split, each, listed["recording"], listed["start"])
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                yield Dropped(where, "", BAD_ROW, f"It is not a supervision, or a cut of one recording ({error!r}).")


def _entry(
    tree: Tree, path: Path, where: str, split: str, supervision: Json, recording: Json | None, offset_s: float
) -> Entry | Dropped:
    id_, channels = as_cell(supervision["id"]), supervision.get("channel", 0)
    channels = channels if isinstance(channels, list) else [channels]
    if not recording:
        return Dropped(
            where, id_, NO_AUDIO, f"No manifest beside it has the recording {quoted(supervision['recording_id'])}."
        )
    if recording.get("transforms"):
        return Dropped(where, id_, NO_AUDIO, "Its recording is a changed copy of another, such as a faster one.")
    source = next((each for each in recording["sources"] if channels[0] in each["channels"]), recording["sources"][0])
    is_a_command = source["type"] == "command"
    written, channel = file_in(source["source"].rstrip("| ") + " |" * is_a_command)
    if not written:
        return Dropped(where, id_, COMMAND, f"Commands are never run: {quoted(source['source'], 200)}.")
    if channel is None and len(channels) == 1 and len(source["channels"]) > 1:
        channel = source["channels"].index(channels[0])
    try:
        audio = tree.recording(written, [path.parent, *path.parents[1:3], Path.cwd()])
    except InputError as error:
        return Dropped(where, id_, NO_AUDIO, str(error))
    start_s = offset_s + float(supervision["start"])
    facts = {**{key: supervision.get(key) for key in _KEPT}, **(supervision.get("custom") or {})}
    return Entry(
        where,
        id_,
        audio,
        as_cell(supervision.get("text")),
        as_cell(supervision.get("speaker")),
        split,
        Segment(start_s, start_s + float(supervision["duration"]), channel),
        {column_name(key): as_cell(value) for key, value in facts.items() if isinstance(value, str | int | float)},
    )


LAYOUT = Layout("lhotse manifests", "cuts, or supervisions and recordings, as *.jsonl.gz", 65, _find, _read)
