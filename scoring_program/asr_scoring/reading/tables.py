"""From text to rows: a table with any delimiter, and perhaps a title above its header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, first_few, quoted
from .text_files import LINE_END, MAX_TEXT_LENGTH, check_length, check_row_count, read_text

HEADER_WITHIN_LINES = 30


class Row(NamedTuple):
    """Cells by column name, and the line of the file on which the row starts."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


def column_name(written: str) -> str:
    return re.sub(r"[\s_-]+", "_", written.strip().lower())


def find_header(text: str, marks: Iterable[str]) -> Header | None:
    """The first line that has two or more cells, one of them named in `marks`. Titles above it are passed over."""
    for number, line in enumerate(LINE_END.split(text, HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:MAX_TEXT_LENGTH]], delimiter=delimiter, skipinitialspace=True), [])
            names = [column_name(cell) for cell in cells]
            if sum(map(bool, names)) > 1 and not set(names).isdisjoint(marks):
                return Header(number, delimiter, names)
    return None


def table_rows(path: Path, text: str, header: Header, wanted: Mapping[str, str]) -> Iterator[Row]:
    """The rows below `header`, each with the cells that `wanted` maps from a column's name to a key."""
    if repeated := [name for name in wanted if header.names.count(name) > 1]:
        raise InputError(f"{path}, row {header.line}: the column {first_few(repeated)} appears twice. Keep one.")
    positions = [(key, header.names.index(name)) for name, key in wanted.items() if name in header.names]
    width = max(index for index, name in enumerate(header.names, 1) if name)
    needed = max(index for _, index in positions) + 1
    lines = islice(io.StringIO(text, newline=""), header.line - 1, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line
    try:
        heading = next(reader)
        line = header.line + reader.line_num
        for count, cells in enumerate(reader, 1):
            check_row_count(path, count)
            if cells != heading and any(map(str.strip, cells)):  # Joined shards repeat the header.
                if len(cells) < needed or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{path}, row {line}: {len(cells)} cells where the header has {width}. The file may be cut "
                        f"short, or a text that holds {header.delimiter!r} or a line break is not in double quotes."
                    )
                if max(map(len, cells)) > MAX_TEXT_LENGTH:
                    check_length(f"{path}, row {line}", max(cells, key=len))
                yield Row(line, {key: cells[index] for key, index in positions})
            line = header.line + reader.line_num
    except csv.Error as error:
        cause = "a double quote is not closed, or one inside a quoted text is not doubled"
        if "field limit" in str(error):
            cause = f"a text is past the limit of {MAX_TEXT_LENGTH:,} characters, or a double quote is not closed"
        raise InputError(f"{path}, row {line}: {cause}.") from None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    text = read_text(path)
    header = find_header(text, required)
    if header is None:
        raise missing_header(path, text, ",".join(required))
    for name in required:
        if name not in header.names:
            raise missing_column(path, header, name)
    return list(table_rows(path, text, header, {name: name for name in (*required, *optional)}))


def missing_header(path: Path, text: str, expected: str) -> InputError:
    if not text.strip():
        return InputError(f"{path} is empty.")
    start = quoted(LINE_END.split(text.strip(), 1)[0])
    return InputError(f"{path}, row 1: no header with the columns {expected} was found; the file starts {start}.")


def missing_column(path: Path, header: Header, name: str) -> InputError:
    found = first_few(filter(None, header.names))
    return InputError(f"{path}, row {header.line}: there is no column {name!r}; the header has {found}.")
