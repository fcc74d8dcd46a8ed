"""NVIDIA NeMo's manifests. Each of several is a split."""

import re
from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import without_gz

from ..entries import Found, Layout
from ..tables import is_json_lines, read_entries, start_of
from ..tree import Tree

_SHARDS = "sharded_manifests"
_NOT_OF_THE_NAME = re.compile(r"[-_.]?(tarred_audio_)?manifests?[-_.]?", re.IGNORECASE)


def _find(tree: Tree) -> list[Path]:
    candidates = tree.with_suffix(".json", ".jsonl", ".manifest", ".json.gz", ".jsonl.gz")
    found = [path for path in candidates if '"audio_filepath"' in start_of(path)]
    # A tarred data set has one whole manifest, and the same rows again in shards.
    whole = {path.parent for path in found}
    return [path for path in found if path.parent.name != _SHARDS or path.parent.parent not in whole]


def _read(tree: Tree, manifests: list[Path]) -> Iterator[Found]:
    for path in manifests:
        if not is_json_lines(path):
            raise InputError(f"{path} has audio_filepath in it, but is not JSON Lines. Write one object on each line.")
        if path.parent.name == _SHARDS:
            split = path.parent.parent.name
        else:
            split = _NOT_OF_THE_NAME.sub("", without_gz(path).stem) or path.parent.name
        yield from read_entries(tree, path, split, [path.parent, tree.root, Path.cwd()])


LAYOUT = Layout("NeMo manifests", "*.json or *.jsonl, with audio_filepath and text on each line", 70, _find, _read)
