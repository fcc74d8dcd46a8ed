"""An audio folder of Hugging Face's `datasets` library."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..entries import Entry, Found, Layout
from ..tables import read_entries, start_of
from ..tree import Tree
from .recordings import split_by_folder


def _find(tree: Tree) -> list[Path]:
    return [
        path
        for path in tree.named("metadata.csv", "metadata.jsonl", "metadata.parquet")
        if "file_name" in start_of(path)
    ]


def _read(tree: Tree, tables: list[Path]) -> Iterator[Found]:
    for path in tables:
        for found in read_entries(tree, path, "", [path.parent, tree.root]):
            if isinstance(found, Entry) and not found.split:
                own_folder = path.parent.name if len(tables) > 1 else ""
                found = replace(found, split=split_by_folder(tree, found.audio) or own_folder)
            yield found


LAYOUT = Layout("a Hugging Face audio folder", "metadata.csv or metadata.jsonl, with file_name", 60, _find, _read)
