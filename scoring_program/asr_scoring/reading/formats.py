"""From a file to rows by id. A file is read as a format only on evidence, or because the user says so."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, Report, quoted, refuse
from . import columns
from .ids import by_id
from .tables import (
    Header,
    Row,
    column_name,
    find_header,
    find_line_of_names,
    missing_column,
    missing_header,
    table_rows,
)
from .text_files import check_length, read_text, split_lines
from .values import parse_json

_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".json": "nemo", ".jsonl": "nemo", ".trn": "trn"}
_TRN_ID = re.compile(r"\(([^()]+)\)\s*$")
_TRN_COMMENT = (";;", "**")
_SECONDS = r"\d+(?:\.\d+)?"
_TIME_MARKED = {
    "STM": re.compile(rf"\S+\s+\w{{1,2}}\s+\S+\s+\d+\.\d+\s+{_SECONDS}(\s|$)"),
    "CTM": re.compile(rf"\S+\s+\w{{1,2}}\s+\d+\.\d+\s+{_SECONDS}\s+\S+(\s+\S+)?\s*$"),
}
# A digit or an underscore marks an id, unless a sentence might start so: with 12, 3.50, 1984, 21st or 9am.
_LOOKS_LIKE_AN_ID = re.compile(
    r"(?!\W*([1-9]\d{0,3}|0)([.,:]\d+)*(st|nd|rd|th|s|am|pm|-[a-z-]+)?\W*$).*[\d_]", re.IGNORECASE
)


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

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.path, self.text)

    @cached_property
    def filled_lines(self) -> dict[int, str]:
        """By their numbers, from 1."""
        return {number: line for number, line in enumerate(self.lines, 1) if line.strip()}

    def checked(self, number: int, text: str) -> str:
        return check_length(f"{self.path}, row {number}", text)


def names_its_format(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_rows(
    path: Path, wanted: Wanted, report: Report = refuse, format: str | None = None
) -> tuple[dict[str, Row], str]:
    """Rows by id, in the file's order, with those of the wanted columns that it has; and the file's format."""
    source = Source(path)
    if not source.text.strip() and not (wanted.lines_expected or format == "lines"):
        raise InputError(f"{path} is empty.")
    if path.suffix.lower() in (".stm", ".ctm"):
        raise _time_marked(path, path.suffix[1:].upper())
    format = _evident_format(source, wanted, format)
    return by_id(path, list(FORMATS[format](source, wanted)), wanted.known_ids, report), format


def _evident_format(source: Source, wanted: Wanted, given: str | None) -> str:
    is_json = source.text.lstrip().startswith('{"')
    lines_expected = wanted.lines_expected and source.path.suffix.lower() == ".txt"
    header = None if names_its_format(source.path) or is_json else _header(source, wanted)
    # A header on the first line counts even against --format, which is then meant for the other file.
    if header and (header.line == min(source.filled_lines) or not (given or lines_expected)):
        return "csv"
    if given:
        return given
    if is_json:
        return "nemo"
    if names_its_format(source.path):
        return _SUFFIXES[source.path.suffix.lower()]
    lines = [line.strip() for line in source.filled_lines.values() if not line.startswith(_TRN_COMMENT)]
    for name, pattern in _TIME_MARKED.items():
        if lines and all(map(pattern.match, lines)):
            raise _time_marked(source.path, name)
    ends = [found[1] if (found := _TRN_ID.search(line)) else "" for line in lines]
    starts = [line.split(maxsplit=1)[0] for line in lines]
    if _are_mostly_among(starts, wanted.known_ids):
        return "kaldi"
    if all(ends) and _are_mostly_among(ends, wanted.known_ids):
        return "trn"
    if lines_expected:
        return "lines"
    if source.path.name == "text":  # Kaldi's own name for it.
        return "kaldi"
    if _look_like_ids(starts) != _look_like_ids(ends):
        return "kaldi" if _look_like_ids(starts) else "trn"
    raise InputError(
        f"{source.path} does not show what format it has: it has no header such as id,{wanted.text_column}, and starts "
        f"{quoted(source.text.strip().splitlines()[0])}. Add --format lines if each line is only a transcript, "
        "--format kaldi if each starts with an id, or --format trn if each ends with one in parentheses."
    )


def _are_mostly_among(names: list[str], known_ids: Collection[str]) -> bool:
    known = {name.casefold() for name in known_ids}
    return (
        sum(name.casefold() in known or name.casefold().removeprefix("'") in known for name in names) > len(names) / 2
    )


def _look_like_ids(names: list[str]) -> bool:
    counted = len(names) > 2 and any(names == [str(n) for n in range(first, first + len(names))] for first in (0, 1))
    return counted or (bool(names) and all(map(_LOOKS_LIKE_AN_ID.match, names)))


def _time_marked(path: Path, name: str) -> InputError:
    return InputError(
        f"{path} is in the {name} format, whose words go by time and not by utterance. That is not supported: give "
        "one transcript for each utterance, as CSV, Kaldi text or .trn."
    )


def _header(source: Source, wanted: Wanted) -> Header | None:
    """One that names a text, and says whose it is. A sentence may well have a word such as "ID" between two commas."""
    whose = {*columns.IDS, *columns.AUDIO}

    def is_header(names: list[str]) -> bool:
        has_both_texts = not any(set(names).isdisjoint(each) for each in (columns.REFERENCES, columns.HYPOTHESES))
        has_text = not {*columns.TEXTS, wanted.text_column}.isdisjoint(names)
        return has_both_texts or (has_text and not whose.isdisjoint(names))

    return find_line_of_names(source.text, is_header)


def _table(source: Source, wanted: Wanted) -> Iterator[Row]:
    path, text = source.path, source.text
    header = _header(source, wanted) or find_header(text, (*columns.IDS, *columns.AUDIO))
    if not header:
        header = find_header(text, wanted.columns)
        raise missing_column(path, header, "id") if header else missing_header(path, text, f"id,{wanted.text_column}")
    keys = {name: name for name in (*wanted.columns, *columns.AUDIO, *columns.STARTS)}
    id_column = next((name for name in columns.IDS if name in header.names), None)
    rows = table_rows(path, text, header, {id_column: "id", **keys} if id_column else keys)
    if id_column or not set(columns.AUDIO).isdisjoint(header.names):
        return rows
    # The table has both texts, so its rows need only numbers.
    return (Row(row.line, {"id": str(number), **row.cells}) for number, row in enumerate(rows, 1))


def _plain_lines(source: Source, wanted: Wanted) -> Iterator[Row]:
    """References are numbered from 1. Predictions take the manifest's ids, in its order."""
    lines = list(source.lines)
    while len(lines) > len(wanted.known_ids) and not lines[-1].strip():
        lines.pop()
    ids = wanted.known_ids or [str(number) for number in range(1, len(lines) + 1)]
    if len(lines) != len(ids):
        raise InputError(
            f"{source.path} has {len(lines):,} lines, but the test list has {len(ids):,} rows. Write one line for each "
            "row, in its order, with no header, and an empty line where there is no transcript."
        )
    for number, (name, line) in enumerate(zip(ids, lines, strict=True), 1):
        yield Row(number, {"id": name, wanted.text_column: source.checked(number, line)})


def _kaldi(source: Source, wanted: Wanted) -> Iterator[Row]:
    for number, line in source.filled_lines.items():
        name, *words = source.checked(number, line).split(maxsplit=1)
        yield Row(number, {"id": name, wanted.text_column: "".join(words)})


def _trn(source: Source, wanted: Wanted) -> Iterator[Row]:
    for number, line in source.filled_lines.items():
        if line.lstrip().startswith(_TRN_COMMENT):
            continue
        name = _TRN_ID.search(source.checked(number, line))
        if not name:
            raise InputError(f"{source.path}, row {number}: a .trn line must end with its id in parentheses.")
        yield Row(number, {"id": name[1], wanted.text_column: line[: name.start()].strip()})


def _json_lines(source: Source, wanted: Wanted) -> Iterator[Row]:
    for number, line in source.filled_lines.items():
        where = f"{source.path}, row {number}"
        entry = parse_json(source.path, line, number) if line.lstrip().startswith("{") else None
        if entry is None:
            raise InputError(f"{where}: this is not a JSON object. JSON Lines has one whole object on each line.")
        entry = {column_name(key): value for key, value in entry.items()}
        keys = ("id", *columns.AUDIO, *columns.STARTS, *wanted.columns)
        cells = {name: _cell(where, name, entry[name]) for name in keys if name in entry}
        if cells.keys().isdisjoint(("id", *columns.AUDIO)):
            raise InputError(f"{where}: there is neither an 'id' nor an 'audio_filepath'.")
        yield Row(number, cells)


def _cell(where: str, name: str, value: object) -> str:
    if isinstance(value, list | dict | bool) or value != value:
        raise InputError(f"{where}: {name} is {quoted(value)}, not text.")
    text = "" if value is None else str(value)
    return check_length(where, text.encode("utf-8", "replace").decode())


# By their names after --format.
FORMATS: dict[str, Callable[[Source, Wanted], Iterator[Row]]] = {
    "csv": _table,
    "kaldi": _kaldi,
    "trn": _trn,
    "nemo": _json_lines,
    "lines": _plain_lines,
}
