"""What every layout gives: an entry for each utterance, and a reason for each row that cannot be used."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from asr_scoring.interface.reading import is_ignored

from ...data.segments import Segment
from .tree import Tree

NO_AUDIO = "no audio"
NO_TRANSCRIPT = "no transcript"
BAD_AUDIO = "audio that cannot be used"
BAD_ROW = "a row that cannot be read"
BAD_MARKUP = "bad markup"
REPEATED_ID = "a repeated id"
REPORTED = "a listener's report against it"
COMMAND = "a command in place of a file"


@dataclass(frozen=True)
class Entry:
    where: str  # The file and row that it came from.
    id: str
    audio: Path
    text: str
    speaker: str = ""
    split: str = ""  # The corpus's own.
    segment: Segment | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # All else that the corpus says about it.
    onset: float | None = None  # If the corpus has one.
    is_streamed: bool = False  # Whether it is in a streaming subset that the corpus has already.


class Dropped(NamedTuple):
    where: str
    id: str
    reason: str  # One of the phrases above.
    detail: str = ""


class Note(NamedTuple):
    """An assumption that the organizer should know of."""

    message: str


Found = Entry | Dropped | Note


class Layout(NamedTuple):
    name: str
    looks_like: str
    precedence: int  # The lowest is tried first, so a layout that is a special case of another has the lower number.
    find: Callable[[Tree], list[Path]]  # The files that list utterances. None, if the corpus is in another layout.
    read: Callable[[Tree, list[Path]], Iterator[Found]]
    has_spare_recordings: bool = False  # Otherwise one that no row lists is worth a note.


@dataclass(frozen=True)
class Corpus:
    layout: Layout
    entries: list[Entry]
    dropped: list[Dropped]
    notes: list[str]

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(entry.split for entry in self.entries))


def gather(layout: Layout, found: Iterable[Found]) -> Corpus:
    corpus = Corpus(layout, [], [], [])
    first_seen: dict[tuple[str, str], str] = {}
    for item in found:
        if isinstance(item, Note):
            corpus.notes.append(item.message)
        elif isinstance(item, Dropped):
            corpus.dropped.append(item)
        elif not item.id:
            corpus.dropped.append(Dropped(item.where, "", BAD_ROW, "The id is empty."))
        elif not item.text.strip() or is_ignored(item.text):
            corpus.dropped.append(Dropped(item.where, item.id, NO_TRANSCRIPT))
        elif earlier := first_seen.get((item.split, item.id)):
            corpus.dropped.append(Dropped(item.where, item.id, REPEATED_ID, f"It is also in {earlier}."))
        else:
            first_seen[item.split, item.id] = item.where
            corpus.entries.append(item)
    return corpus


def unlisted(tree: Tree, recordings: Iterable[Path], listed: set[Path]) -> Iterator[Dropped]:
    """For a layout in which every recording should have a transcript."""
    return (Dropped(tree.name_of(path), path.stem, NO_TRANSCRIPT) for path in recordings if path not in listed)
