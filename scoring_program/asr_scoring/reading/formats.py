"""From a file to rows by id, in the field's formats: a table, NeMo JSON Lines, sclite .trn, Kaldi text or lines."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..errors import InputError, Report, quoted, refuse
from .tables import Row, column_name, find_header, missing_column, missing_header, table_rows
from .text_files import check_length, read_text, split_lines
from .values import parse_json

_TRN_ID = re.compile(r"\(([^()]+)\)\s*$")
_ID_COLUMNS = ("id", "utt_id", "utterance_id")


class Wanted(NamedTuple):
    """What the caller takes from a file."""

    columns: Sequence[str]
    text_column: str  # A format without column names puts its one text under this name.
    line_ids: Collection[str] = ()  # The ids of a .txt file's lines, in order, if it has none of its own.


def read_rows(path: Path, wanted: Wanted, report: Report = refuse) -> dict[str, Row]:
    """Rows by id, in the file's order, with those of the wanted columns that it has."""
    text, suffix = read_text(path), path.suffix.lower()
    columns, text_column, line_ids = wanted
    rows: Iterable[Row]
    if line_ids and suffix == ".txt" and not _start_with_ids(all_lines := split_lines(path, text), line_ids):
        rows = _plain_lines(path, all_lines, line_ids, text_column)
    elif suffix in (".json", ".jsonl") or text.lstrip().startswith('{"'):
        rows = _json_lines(path, text, columns)
    elif header := find_header(text, _ID_COLUMNS):
        id_column = next(name for name in _ID_COLUMNS if name in header.names)
        rows = table_rows(path, text, header, {id_column: "id", **{name: name for name in columns}})
    elif header := find_header(text, columns):
        raise missing_column(path, header, "id")
    elif suffix in (".csv", ".tsv") or not text.strip() or text.startswith("\t"):
        raise missing_header(path, text, f"id,{text_column}")
    else:
        lines = {number: line for number, line in enumerate(split_lines(path, text), 1) if line.strip()}
        is_trn = suffix == ".trn" or (
            len(lines) > 1 and path.name != "text" and all(map(_TRN_ID.search, lines.values()))
        )
        rows = (_trn if is_trn else _kaldi)(path, lines, text_column)
    return _by_id(path, rows, report)


def _by_id(path: Path, rows: Iterable[Row], report: Report) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for row in rows:
        name = row.cells["id"].strip()
        if not name:
            report(f"{path}, row {row.line}: the id is empty.")
        elif name in found:
            report(
                f"{path}, row {row.line}: duplicate id {quoted(name)}, first seen in row {found[name].line}. "
                "Two files may have been joined, or the lines may not start with their ids."
            )
        else:
            found[name] = row
    if not found:
        raise InputError(f"{path} has no rows.")
    return found


def _start_with_ids(lines: list[str], ids: Collection[str]) -> bool:
    starts = [line.split(maxsplit=1)[0] for line in lines if line.strip()]
    return bool(starts) and len(set(starts)) == len(starts) and all(start in ids for start in starts)


def _plain_lines(path: Path, lines: list[str], ids: Collection[str], text_column: str) -> Iterator[Row]:
    while len(lines) > len(ids) and not lines[-1].strip():
        lines.pop()
    if len(lines) != len(ids):
        raise InputError(
            f"{path} has {len(lines):,} lines, but the test list has {len(ids):,} rows. Write one line for each row, "
            "in its order, with no header, and an empty line where there is no transcript."
        )
    for number, (name, line) in enumerate(zip(ids, lines, strict=True), 1):
        yield Row(number, {"id": name, text_column: check_length(f"{path}, row {number}", line)})


def _kaldi(path: Path, lines: Mapping[int, str], text_column: str) -> Iterator[Row]:
    for number, line in lines.items():
        name, *words = check_length(f"{path}, row {number}", line).split(maxsplit=1)
        yield Row(number, {"id": name, text_column: "".join(words)})


def _trn(path: Path, lines: Mapping[int, str], text_column: str) -> Iterator[Row]:
    for number, line in lines.items():
        if line.startswith(";;"):
            continue
        name = _TRN_ID.search(check_length(f"{path}, row {number}", line))
        if not name:
            raise InputError(f"{path}, row {number}: a .trn line must end with its id in parentheses.")
        yield Row(number, {"id": name[1], text_column: line[: name.start()].strip()})


def _json_lines(path: Path, text: str, columns: Sequence[str]) -> Iterator[Row]:
    """NeMo's manifests have no ids, so an utterance without one goes by its audio file's name."""
    for number, line in enumerate(split_lines(path, text), 1):
        if not line.strip():
            continue
        where = f"{path}, row {number}"
        entry = parse_json(path, line, number) if line.lstrip().startswith("{") else None
        if entry is None:
            raise InputError(f"{where}: this is not a JSON object. JSON Lines has one whole object on each line.")
        entry = {column_name(key): value for key, value in entry.items()}
        cells = {name: _cell(where, name, entry[name]) for name in ("id", "audio_filepath", *columns) if name in entry}
        if "id" not in cells and "audio_filepath" not in cells:
            raise InputError(f"{where}: there is neither an 'id' nor an 'audio_filepath'.")
        yield Row(number, {"id": PureWindowsPath(cells.get("audio_filepath", "")).stem, **cells})


def _cell(where: str, name: str, value: object) -> str:
    if isinstance(value, list | dict | bool) or value != value:
        raise InputError(f"{where}: {name} is {quoted(value)}, not text.")
    text = "" if value is None else str(value)
    return check_length(where, text.encode("utf-8", "replace").decode())
