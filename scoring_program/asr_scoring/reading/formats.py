"""Utterances from any of the field's formats: a table, NeMo JSON Lines, sclite .trn or Kaldi text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from .errors import InputError, Report, quoted, refuse
from .tables import (
    Row,
    check_length,
    column_name,
    find_header,
    missing_column,
    missing_header,
    parse_json,
    split_lines,
    table_rows,
)

_TRN_ID = re.compile(r"\(([^()]+)\)\s*$")
_ID_COLUMNS = ("id", "utt_id", "utterance_id")


def read_rows(
    path: Path, text: str, columns: Sequence[str], text_column: str, report: Report = refuse
) -> dict[str, Row]:
    """Rows by id, in the file's order, with those of `columns` that it has.

    Formats without column names put their one text under `text_column`.
    """
    suffix = path.suffix.lower()
    rows: Iterable[Row]
    if suffix in (".json", ".jsonl") or text.lstrip().startswith('{"'):
        rows = _json_lines(path, text, columns)
    elif header := find_header(text, _ID_COLUMNS):
        id_column = next(name for name in _ID_COLUMNS if name in header.names)
        rows = table_rows(path, text, header, {id_column: "id", **{name: name for name in columns}})
    elif suffix in (".csv", ".tsv") or not text.strip():
        header = find_header(text, columns)
        raise missing_column(path, header, "id") if header else missing_header(path, text, f"id,{text_column}")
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
