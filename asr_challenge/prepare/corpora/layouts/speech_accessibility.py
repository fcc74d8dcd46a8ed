"""The Speech Accessibility Project's release: a folder for each speaker, within a folder for each split."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import as_cell, column_name, parse_json, read_text

from ..entries import BAD_ROW, NO_AUDIO, Dropped, Entry, Found, Layout, unlisted
from ..tables import start_of
from ..tree import Tree

_DISFLUENCY_FLAG = re.compile(r"\A\s*#dis\b")


def _find(tree: Tree) -> list[Path]:
    lists = tree.with_suffix(".json")
    return lists if any('"files"' in (start := start_of(path)) and '"filename"' in start for path in lists) else []


def _read(tree: Tree, lists: list[Path]) -> Iterator[Found]:
    listed = set()
    for path in lists:
        try:
            speaker = parse_json(Path(path.name), read_text(path))
        except InputError as error:
            yield Dropped(tree.name_of(path), "", BAD_ROW, str(error))
            continue
        if isinstance(speaker, dict) and isinstance(speaker.get("Files"), list):
            for number, file in enumerate(speaker["Files"], 1):
                found = _entry(tree, path, f"{tree.name_of(path)}, file {number}", speaker, file)
                if isinstance(found, Entry):
                    listed.add(found.audio)
                yield found
    folders = {path.parent for path in lists}
    yield from unlisted(tree, (path for path in tree.recordings if len(folders) > 1 or path.parent in folders), listed)


def _entry(tree: Tree, path: Path, where: str, speaker: dict[str, Any], file: object) -> Entry | Dropped:
    if not isinstance(file, dict) or not isinstance(file.get("Filename"), str):
        return Dropped(where, "", BAD_ROW, "It has no Filename.")
    id_ = PureWindowsPath(as_cell(file["Filename"])).stem
    try:
        audio = tree.recording(as_cell(file["Filename"]), [path.parent])
    except InputError as error:
        return Dropped(where, id_, NO_AUDIO, str(error))
    prompt = file["Prompt"] if isinstance(file.get("Prompt"), dict) else {}
    text = " ".join(_DISFLUENCY_FLAG.sub("", as_cell(prompt.get("Transcript"))).split())
    facts = {**speaker, **prompt}
    columns = {
        column_name(as_cell(key)): as_cell(value)
        for key, value in facts.items()
        if key != "Transcript" and not isinstance(value, list | dict)
    }
    split = path.parent.parent.name if tree.root in path.parent.parents else ""
    return Entry(where, id_, audio, text, id_.partition("_")[0], split, columns=columns)


LAYOUT = Layout(
    "the Speech Accessibility Project's release", "<split>/<speaker>/*.wav, with a JSON file", 30, _find, _read
)
