"""A file that is being read, and what the caller wants from it."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .text_files import check_length, read_text, split_lines
from .unpacking import without_gz


class Wanted(NamedTuple):
    """What the caller takes from a file."""

    columns: Sequence[str]
    text_column: str  # A format without column names puts its one text under this name.
    known_ids: Collection[str] = ()  # The manifest's, in its order, when these are its predictions.
    lines_expected: bool = False  # Whether a .txt file is plain lines unless it shows otherwise.


class Source:
    """A file's text, read once."""

    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_text(path)
        self.suffix = without_gz(path).suffix.lower()

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.path, self.text)

    @cached_property
    def filled_lines(self) -> dict[int, str]:
        """By their numbers, from 1."""
        return {number: line for number, line in enumerate(self.lines, 1) if line.strip()}

    def checked(self, number: int, text: str) -> str:
        return check_length(f"{self.path}, row {number}", text)
