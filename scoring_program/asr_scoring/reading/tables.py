"""From text to rows: a table with any delimiter, and perhaps a title above its header."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, first_few, quoted
from .text_files import LINE_END, MAX_ROWS, MAX_TEXT_LENGTH, check_length, check_row_count, read_text

HEADER_WITHIN_LINES = 30
_QUOTED_CELL = re.compile(r' *"([^"]|"")*" *')


class Row(NamedTuple):
    """Cells by column name, and the line of the file on which the row starts."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


@lru_cache(maxsize=1024)
def column_name(written: str) -> str:
    return re.sub(r"[\s_-]+", "_", written.strip().lower())


def find_header(text: str, marks: Iterable[str]) -> Header | None:
    """The first line that has two or more cells, one of them named in `marks`. Titles above it are passed over."""
    return find_line_of_names(text, lambda names: not set(names).isdisjoint(marks))


def find_line_of_names(text: str, is_header: Callable[[list[str]], bool]) -> Header | None:
    for number, line in enumerate(LINE_END.split(text, HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:MAX_TEXT_LENGTH]], delimiter=delimiter, skipinitialspace=True), [])
            names = [column_name(cell) for cell in cells]
            if sum(map(bool, names)) > 1 and is_header(names):
                return Header(number, delimiter, names)
    return None


def table_rows(
    path: Path,
    text: str,
    header: Header,
    wanted: Mapping[str, str],
    on_bad_row: Callable[[int, str], None] | None = None,
) -> Iterator[Row]:
    """The rows below `header`, each with the cells that `wanted` maps from a column's name to a key.

    A row with the wrong number of cells is an error, unless `on_bad_row` takes its line and the cause.
    """
    if repeated := [name for name in wanted if header.names.count(name) > 1]:
        raise InputError(f"{path}, row {header.line}: the column {first_few(repeated)} appears twice. Keep one.")
    positions = [(key, header.names.index(name)) for name, key in wanted.items() if name in header.names]
    width = max(index for index, name in enumerate(header.names, 1) if name)
    needed = max(index for _, index in positions) + 1
    lines = islice(io.StringIO(text, newline=""), header.line - 1, None)
    quote = None if _quotes_are_text(text, header) else '"'
    reader = csv.reader(lines, delimiter=header.delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    line = header.line
    try:
        heading = next(reader)
        line = header.line + reader.line_num
        for cells in islice(reader, MAX_ROWS):
            if cells != heading and (joined := "".join(cells)).strip():  # Joined shards repeat the header.
                if len(cells) != width and (len(cells) < needed or any(map(str.strip, cells[width:]))):
                    cause = (
                        f"{len(cells)} cells where the header has {width}. The file may be cut short, or a text that "
                        f"holds {header.delimiter!r} or a line break is not in double quotes."
                    )
                    if not on_bad_row:
                        raise InputError(f"{path}, row {line}: {cause}")
                    on_bad_row(line, cause)
                else:
                    if len(joined) > MAX_TEXT_LENGTH:
                        check_length(f"{path}, row {line}", max(cells, key=len))
                    yield Row(line, {key: cells[index] for key, index in positions})
            line = header.line + reader.line_num
        if next(reader, None) is not None:
            check_row_count(path, MAX_ROWS + 1)
    except csv.Error as error:
        cause = "a double quote is not closed, or one inside a quoted text is not doubled"
        if "field limit" in str(error):
            cause = f"a text is past the limit of {MAX_TEXT_LENGTH:,} characters, or a double quote is not closed"
        raise InputError(f"{path}, row {line}: {cause}.") from None


def _quotes_are_text(text: str, header: Header) -> bool:
    """Spreadsheets quote the cells of a TSV as they do in CSV. Common Voice and most scripts write them as they are."""
    if header.delimiter != "\t" or '"' not in text:
        return False
    rows = [line.split("\t") for line in LINE_END.split(text)[header.line - 1 :] if line.strip()]
    with_quotes = [cell for row in rows for cell in row if '"' in cell]
    quoted_cells = [cell for cell in with_quotes if _QUOTED_CELL.fullmatch(cell)]
    has_line_breaks_in_cells = any(len(row) < len(rows[0]) and row[-1].count('"') % 2 for row in rows)
    if '"' in "".join(rows[0]) or has_line_breaks_in_cells:
        return False
    all_are_quoted = len(quoted_cells) == len(with_quotes)
    has_doubled_quotes = any('""' in cell.strip()[1:-1] for cell in quoted_cells)
    if "client_id" in header.names:  # Common Voice quotes nothing, so it takes both signs to show a spreadsheet.
        return not (all_are_quoted and has_doubled_quotes)
    return not all_are_quoted and not has_doubled_quotes


def first_cell(row: Row, names: Sequence[str]) -> str:
    """Of those columns, the first that the row has. Empty if it has none."""
    for name in names:
        if name in row.cells:
            return row.cells[name]
    return ""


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
