"""NVIDIA NeMo's manifests. Each of several is a split."""

import re
from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError

from ..entries import Found, Layout
from ..tables import is_json_lines, read_entries, start_of
from ..tree import Tree


def _find(tree: Tree) -> list[Path]:
    candidates = tree.with_suffix(".json", ".jsonl", ".manifest")
    return [path for path in candidates if '"audio_filepath"' in start_of(path)]


def _read(tree: Tree, manifests: list[Path]) -> Iterator[Found]:
    for path in manifests:
        if not is_json_lines(path):
            raise InputError(f"{path} has audio_filepath in it, but is not JSON Lines. Write one object on each line.")
        split = re.sub(r"[-_.]?manifests?[-_.]?", "", path.stem, flags=re.IGNORECASE) or path.parent.name
        yield from read_entries(tree, path, split, [path.parent, tree.root, Path.cwd()])


LAYOUT = Layout("NeMo manifests", "*.json or *.jsonl, with audio_filepath and text on each line", 70, _find, _read)
