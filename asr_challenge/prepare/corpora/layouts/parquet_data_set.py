"""A Hugging Face data set as the hub stores it: Parquet files with the audio inside."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few

from ....data.decoding import audio_column
from ..entries import Found, Layout
from ..tables import read_entries, start_of
from ..tree import Tree

_SHARD = re.compile(r"-\d{4,}(-of-\d+.*)?$|^\d+$")  # As in test-00000-of-00002, or test/0000.


def _find(tree: Tree) -> list[Path]:
    return [path for path in tree.with_suffix(".parquet") if _holds_audio(path)]


def _holds_audio(path: Path) -> bool:
    import pyarrow.parquet  # Slow to load.

    start_of(path)  # It names a damaged file.
    with pyarrow.parquet.ParquetFile(path) as file:
        if not (column := audio_column(file.schema_arrow)):
            return False
        first = next(file.iter_batches(1, columns=[column]), None)
    return first is None or bool((first.to_pylist()[0][column] or {}).get("bytes"))


def _read(tree: Tree, files: list[Path]) -> Iterator[Found]:
    splits = {path: _SHARD.sub("", path.stem) or path.parent.name for path in files}
    folders = defaultdict(set)
    for path, split in splits.items():
        folders[split].add(tree.name_of(path.parent))
    if several := next((each for each in folders.values() if len(each) > 1), None):
        raise InputError(f"It has several languages or configurations: {first_few(sorted(several))}. Give one.")
    for path, split in splits.items():
        yield from read_entries(tree, path, split, audio_folders=None)


LAYOUT = Layout("a Hugging Face data set", "<split>-*.parquet, with the audio inside", 58, _find, _read)
