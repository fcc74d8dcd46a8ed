"""From a file to rows by id. A file is read as a format only on evidence, or because the user says so."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, Report, quoted, refuse
from . import columns
from .evidence import TRN_COMMENT, TRN_ID, certain_format, evident_format, have_ids, text_header
from .ids import by_id
from .lines import as_cell, by_column, json_object, keyed_lines
from .source import Source, Wanted
from .tables import Row, find_header, missing_column, missing_header, table_rows
from .text_files import check_length
from .unpacking import without_gz
from .values import parse_json, parse_number
from .whole_texts import of_subtitles, of_whisper

# In a folder that has one transcript in several forms, as Whisper writes it, the first of these is read.
_IN_A_FOLDER = {".json": "whisper", ".srt": "srt", ".vtt": "vtt", ".txt": "text"}
_PARENT, _CHUNK = "parent_id", "chunk_index"
_AUDIO_SUFFIX = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|mp4|webm)$", re.IGNORECASE)


class Format(NamedTuple):
    """What the user has said of a file."""

    own: str | None = None
    fallback: str | None = None  # For a file that does not show its format.


UNSAID = Format()


def read_rows(
    path: Path, wanted: Wanted, report: Report = refuse, given: Format = UNSAID
) -> tuple[dict[str, Row], str]:
    """Rows by id, in the file's order, with those of the wanted columns that it has; and the file's format."""
    if unknown := [name for name in given if name and name not in FORMATS]:
        raise InputError(f"A format is one of {', '.join(FORMATS)}; not {quoted(unknown[0])}.")
    if path.is_dir():
        return by_id(path, list(_folder(path, wanted)), (), report), "text"
    source = Source(path)
    if not source.text.strip() and not (wanted.lines_expected or "lines" in given):
        raise InputError(f"{path} is empty.")
    certain = certain_format(source, wanted)
    if certain and given.own and FORMATS[certain] is not FORMATS[given.own]:
        raise InputError(f"{path} is in the format {certain}, and not {given.own}. Leave that flag out.")
    if not (format := certain or given.own or evident_format(source, wanted, bool(given.fallback)) or given.fallback):
        raise InputError(
            f"{path} does not show what format it has: it has no header such as id,{wanted.text_column}, and starts "
            f"{quoted(source.text.strip().splitlines()[0])}. Add --format lines if each line is only a transcript, "
            "--format text if all of it is one recording's, --format kaldi if each line starts with an id, or "
            "--format trn if each ends with one in parentheses."
        )
    return by_id(path, list(FORMATS[format](source, wanted)), wanted.known_ids, report), format


def _folder(folder: Path, wanted: Wanted) -> Iterator[Row]:
    """Each file is one recording's transcript, and has its name."""
    for suffix, format in _IN_A_FOLDER.items():
        if files := sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == suffix):
            for number, source in enumerate(map(Source, files), 1):
                (row,) = FORMATS[format](source, wanted._replace(known_ids=()))
                yield Row(number, row.cells)
            return
    raise InputError(f"{folder} is a folder, and holds no transcripts that end in {', '.join(_IN_A_FOLDER)}.")


def _whole(source: Source, wanted: Wanted, text: str) -> Iterator[Row]:
    """It goes by its file's name, unless the references are of one recording too."""
    name = _AUDIO_SUFFIX.sub("", without_gz(source.path).stem)
    id_ = next(iter(wanted.known_ids)) if len(wanted.known_ids) == 1 else name
    yield Row(1, {"id": id_, wanted.text_column: check_length(str(source.path), text)})


def _subtitles(source: Source, wanted: Wanted) -> Iterator[Row]:
    return _whole(source, wanted, of_subtitles(source))


def _running_text(source: Source, wanted: Wanted) -> Iterator[Row]:
    _refuse_ids(source, wanted)
    return _whole(source, wanted, " ".join(source.text.split()))


def _whisper(source: Source, wanted: Wanted) -> Iterator[Row]:
    if (text := of_whisper(source)) is None:
        raise InputError(f"{source.path} is not a whole result of Whisper's: one JSON object, with text or segments.")
    return _whole(source, wanted, text)


def _refuse_ids(source: Source, wanted: Wanted) -> None:
    if not wanted.lines_expected and have_ids(list(source.filled_lines.values()), wanted.known_ids):
        raise InputError(
            f"{source.path}: its lines have ids, which would be scored as words. Add a header such as "
            f"id,{wanted.text_column}, or start each line with its id and a space, and give --format kaldi."
        )


def _table(source: Source, wanted: Wanted) -> Iterator[Row]:
    path, text = source.path, source.text
    header = text_header(source, wanted) or find_header(text, (*columns.IDS, *columns.AUDIO))
    if not header:
        header = find_header(text, wanted.columns)
        if header:
            raise missing_column(path, header, "id")
        advice = " If each line is an id, a tab and its words, add --format kaldi." if "\t" in text else ""
        raise InputError(f"{missing_header(path, text, f'id,{wanted.text_column}')}{advice}")
    keys = {name: name for name in (*wanted.columns, *columns.AUDIO, *columns.STARTS, _PARENT, _CHUNK)}
    id_column = next((name for name in columns.IDS if name in header.names), None)
    rows = table_rows(path, text, header, {id_column: "id", **keys} if id_column else keys)
    if id_column or not set(columns.AUDIO).isdisjoint(header.names):
        return _with_chunks_joined(path, rows) if _PARENT in header.names else rows
    # The table has both texts, so its rows need only numbers.
    return (Row(row.line, {"id": str(number), **row.cells}) for number, row in enumerate(rows, 1))


def _plain_lines(source: Source, wanted: Wanted) -> Iterator[Row]:
    """References are numbered from 1. Predictions take the manifest's ids, in its order."""
    _refuse_ids(source, wanted)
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
    lines = list(keyed_lines(source))
    if sum("\t" in text for _, _, text in lines) > len(lines) / 2:
        raise InputError(
            f"{source.path} has more than two columns, and no header to say which holds the words. Add one, with id "
            f"and {wanted.text_column} among its names."
        )
    return (Row(number, {"id": id_, wanted.text_column: text}) for number, id_, text in lines)


def _trn(source: Source, wanted: Wanted) -> Iterator[Row]:
    for number, line in source.filled_lines.items():
        if line.lstrip().startswith(TRN_COMMENT):
            continue
        name = TRN_ID.search(source.checked(number, line))
        if not name:
            raise InputError(f"{source.path}, row {number}: a .trn line must end with its id in parentheses.")
        yield Row(number, {"id": name[1], wanted.text_column: line[: name.start()].strip()})


def _json(source: Source, wanted: Wanted) -> Iterator[Row]:
    """JSON Lines, or one list of such objects."""
    path, keys = source.path, {*columns.IDS, *columns.AUDIO, *columns.STARTS, *wanted.columns, _PARENT, _CHUNK}
    if source.text.lstrip().startswith("["):
        listed = parse_json(path, source.text)
        records = [(number, by_column(each) if isinstance(each, dict) else {}) for number, each in enumerate(listed, 1)]
    else:
        records = [(number, json_object(path, number, line)) for number, line in source.filled_lines.items()]
    rows: list[Row] = []
    for number, record in records:
        where = f"{path}, row {number}"
        cells = {name: _cell(where, name, value) for name, value in record.items() if name in keys}
        if id_column := next((name for name in columns.IDS if name in cells), None):
            cells["id"] = cells[id_column]
        elif cells.keys().isdisjoint(columns.AUDIO):
            if any(record.keys().isdisjoint(each) for each in (columns.REFERENCES, columns.HYPOTHESES)):
                raise InputError(f"{where}: there is neither an 'id' nor an 'audio_filepath'.")
            cells["id"] = str(len(rows) + 1)
        rows.append(Row(number, cells))
    return _with_chunks_joined(path, rows)


def _with_chunks_joined(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """The Open ASR Leaderboard cuts a long recording into chunks. Each chunk's row has the whole reference."""
    recordings: dict[str, dict[float, Row]] = defaultdict(dict)
    for row in rows:
        if row.cells.get(_PARENT) and _CHUNK in row.cells:
            where, parent = f"{path}, row {row.line}", row.cells[_PARENT]
            if recordings[parent].setdefault(parse_number(where, _CHUNK, row.cells[_CHUNK]), row) is not row:
                raise InputError(f"{where}: this {_CHUNK} of the {_PARENT} {quoted(parent)} appears twice.")
        else:
            yield row
    for parent, by_index in recordings.items():
        chunks = [by_index[index] for index in sorted(by_index)]
        cells = {name: cell for name, cell in chunks[0].cells.items() if name not in columns.STARTS}
        for name in cells.keys() & set(columns.TEXTS):
            texts = [chunk.cells.get(name, "") for chunk in chunks]
            is_whole_in_each = name not in columns.HYPOTHESES and len(set(texts)) == 1
            cells[name] = texts[0] if is_whole_in_each else " ".join(texts)
        yield Row(chunks[0].line, {**cells, "id": parent})


def _cell(where: str, name: str, value: object) -> str:
    if isinstance(value, list | dict | bool) or value != value:
        raise InputError(f"{where}: {name} is {quoted(value)}, not text.")
    return check_length(where, as_cell(value))


# By their names after --format.
FORMATS: dict[str, Callable[[Source, Wanted], Iterator[Row]]] = {
    "csv": _table,
    "kaldi": _kaldi,
    "trn": _trn,
    "nemo": _json,
    "lines": _plain_lines,
    "text": _running_text,
    "srt": _subtitles,
    "vtt": _subtitles,
    "whisper": _whisper,
}
