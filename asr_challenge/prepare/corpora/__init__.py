"""Reads a corpus as its makers laid it out. Nothing here writes."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from asr_scoring.interface.messages import InputError, first_few

from . import layouts
from .entries import Corpus, Layout, gather
from .tree import Tree

_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".xz", ".bz2")


def known_layouts() -> list[Layout]:
    modules = [import_module(f"{layouts.__name__}.{module.name}") for module in iter_modules(layouts.__path__)]
    return sorted((module.LAYOUT for module in modules), key=lambda layout: layout.precedence)


def read_corpus(path: Path) -> Corpus:
    """`path` is the corpus's folder, or one of the files in it that list utterances."""
    if not path.exists():
        raise InputError(f"There is no corpus at {path}. Give its folder, or one of its manifests.")
    tree = Tree(path)
    for layout in known_layouts():
        if lists := layout.find(tree):
            corpus = gather(layout, layout.read(tree, lists))
            if path.is_dir() and not layout.has_spare_recordings:
                corpus.notes.extend(_on_unused_recordings(tree, corpus))
            return corpus
    lines = [f"{path} is in no layout that is known. These are:"]
    lines += (f"- {layout.name}: {layout.looks_like}" for layout in known_layouts())
    if tree.with_suffix(*_ARCHIVES):
        lines.append("It holds archives. Unpack them first.")
    if tree.with_suffix(".arrow"):
        lines.append("Arrow files are not read. Save the data set with its method to_parquet().")
    raise InputError("\n".join(lines))


def _on_unused_recordings(tree: Tree, corpus: Corpus) -> list[str]:
    used, explained = {entry.audio for entry in corpus.entries}, {row.id for row in corpus.dropped}
    others = (path for path in tree.recordings if path not in used and path.stem not in explained)
    unused = [tree.name_of(path) for path in others if path.resolve() not in used]
    return [f"No row that can be used lists the recordings {first_few(unused)}."] if unused else []
