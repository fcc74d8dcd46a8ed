"""A data folder of our own, which may lack its onsets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asr_scoring.interface.reading import read_manifest, read_onsets

from ....data import dataset
from ..entries import BAD_ROW, Dropped, Entry, Found, Layout
from ..tables import read_entries
from ..tree import Tree


def _find(tree: Tree) -> list[Path]:
    manifests = [dataset.find_manifest(tree.root, name) for name in dataset.split_names(tree.root)]
    return [path for path in manifests if path in tree.files]


def _read(tree: Tree, manifests: list[Path]) -> Iterator[Found]:
    for path in manifests:
        onsets: dict[str, float] = {}
        if dataset.has_streaming_manifest(tree.root, path.stem):
            streaming = dataset.find_manifest(tree.root, f"{path.stem}_streaming")
            problems: list[str] = []
            onsets = read_onsets(streaming, read_manifest(path, report=lambda _: None), problems.append)
            yield from (Dropped(tree.name_of(streaming), "", BAD_ROW, problem) for problem in problems)
        for found in read_entries(tree, path, path.stem, [tree.root]):
            if isinstance(found, Entry):
                found = replace(found, split=path.stem)
                if found.id in onsets:
                    found = replace(found, onset=onsets[found.id], is_streamed=True)
            yield found


LAYOUT = Layout("an asr-challenge data folder", "manifest/<split>.csv", 10, _find, _read)
