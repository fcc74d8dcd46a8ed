"""The one reader of users' text files and tables, however a script, Excel or Notepad saved them."""

import csv
import io
import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from bs4 import UnicodeDammit

from .errors import InputError, InputWarning, first_few, quoted

MAX_FILE_BYTES = 256 * 2**20
MAX_TEXT_LENGTH = 100_000
MAX_ROWS = 1_000_000
HEADER_WITHIN_LINES = 30

_LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF", b"{\\rtf")
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class Row(NamedTuple):
    """Cells by column name, and the line of the file on which the row starts."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES + 1)
        if max(len(data), path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if data.startswith(_NOT_TEXT):
        raise InputError(f"{path} is a workbook, document or archive, not text. Save it as CSV or plain text.")
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    encoding = decoded.original_encoding or "utf-8"
    if "\0" in text[:4] or not (encoding.startswith("utf-") or encoding == "windows-1252"):
        raise InputError(f"{path} is not in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. Save it as UTF-8.")
    if encoding == "windows-1252":
        # A stray byte in a UTF-8 file would otherwise garble every other accent in it, and the score with them.
        if not data.decode("utf-8", "ignore").isascii():
            line = data.decode("utf-8", "replace").partition("\ufffd")[0].count("\n") + 1
            raise InputError(f"{path}, row {line}: this is not UTF-8, though other parts are. Save it as UTF-8.")
        warnings.warn(f"{path.name} is not UTF-8 and was read as Windows-1252.", InputWarning, stacklevel=2)
    return text


def split_lines(path: Path, text: str) -> list[str]:
    """Only CR and LF end a line: a form feed or U+2028 inside a transcript must not shift the rows after it."""
    lines = _LINE_END.split(text, MAX_ROWS + 1)
    if not lines[-1]:
        lines.pop()
    check_row_count(path, len(lines))
    return lines


def check_row_count(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")


def check_length(where: str, text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"{where}: a text of {len(text):,} characters is past the limit of {MAX_TEXT_LENGTH:,}.")
    return text


def column_name(written: str) -> str:
    return re.sub(r"[\s_-]+", "_", written.strip().lower())


def find_header(text: str, marks: Iterable[str]) -> Header | None:
    """The first line that has two or more cells, one of them named in `marks`. Titles above it are passed over."""
    for number, line in enumerate(_LINE_END.split(text, HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES], 1):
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
    start = quoted(_LINE_END.split(text.strip(), 1)[0])
    return InputError(f"{path}, row 1: no header with the columns {expected} was found; the file starts {start}.")


def missing_column(path: Path, header: Header, name: str) -> InputError:
    found = first_few(filter(None, header.names))
    return InputError(f"{path}, row {header.line}: there is no column {name!r}; the header has {found}.")


def parse_number(where: str, name: str, written: object) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    text = str(written).strip()
    if not _DECIMAL.fullmatch(text[:400]) or len(text) > 400 or not math.isfinite(float(text.replace(",", "."))):
        raise InputError(f"{where}: {name} is {quoted(text)}, not a plain number. Leave out units and separators.")
    return float(text.replace(",", "."))


def parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            repeated = (key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
            raise InputError(f"{path}, from row {first_line}: the id or key {first_few(repeated)} appears twice.")
        return entries

    try:
        return json.loads(text, object_pairs_hook=unique)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, row {first_line + error.lineno - 1}, column {error.colno}: broken JSON ({error.msg}). "
            "The file may be cut short, or not written by a JSON library."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}, from row {first_line}: the JSON is nested too deeply or has an endless number."
        ) from None


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A CSV for spreadsheets: a text that one would run as a formula gets a leading apostrophe."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(
            ["'" + cell if type(cell) is str and _FORMULA.match(cell) else cell for cell in row] for row in rows
        )


_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
