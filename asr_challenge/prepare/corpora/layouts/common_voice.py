"""Mozilla's Common Voice, for one language."""

from collections.abc import Iterator
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few

from ..entries import Found, Layout, Note
from ..tables import has_header, read_entries
from ..tree import Tree

_SPLITS = ("train", "dev", "test")
_UNCHECKED = ("invalidated", "other")  # Listeners have refused these, or have yet to hear them.


def _find(tree: Tree) -> list[Path]:
    return [path for path in tree.with_suffix(".tsv") if has_header(path, "client_id", "path", "sentence")]


def _read(tree: Tree, tables: list[Path]) -> Iterator[Found]:
    if len(folders := sorted({path.parent for path in tables})) > 1:
        raise InputError(f"It has several languages or releases: {first_few(map(tree.name_of, folders))}. Give one.")
    # validated.tsv has all the rows of the three splits again. A release for a small language may have no splits.
    chosen = [path for path in tables if path.stem in _SPLITS and _has_rows(path)]
    chosen = chosen or [path for path in tables if path.stem not in _UNCHECKED] or tables
    if others := [path.name for path in tables if path not in chosen]:
        yield Note(f"Not used: {first_few(others)}. To prepare one of those, give that file as the corpus.")
    for path in chosen:
        yield from read_entries(tree, path, path.stem, [path.parent / "clips", path.parent])


def _has_rows(path: Path) -> bool:
    with path.open("rb") as file:
        return len(file.read(2**16).strip(b"\0\r\n").splitlines()) > 1


LAYOUT = Layout("Common Voice", "clips/, with test.tsv or validated.tsv", 50, _find, _read, has_spare_recordings=True)
