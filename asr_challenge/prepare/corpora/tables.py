"""Entries from the rows of a table or of JSON Lines, with every column kept."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.reading import (
    Row,
    Source,
    as_cell,
    columns,
    find_header,
    first_cell,
    ids_of,
    json_object,
    missing_header,
    parse_number,
    read_text,
    table_rows,
    unpacked,
)

from ...data.segments import Segment, channel_numbers, parse_segment
from .entries import BAD_ROW, NO_AUDIO, Dropped, Entry, Found, Note
from .tree import Tree

ONSETS = (columns.ONSET, "speech_start", "onset")
_SPLIT = "split"
_TEXTS = (*columns.REFERENCES, "normalized_text", "raw_text")
_OTHER_NAMES_OF_AUDIO = ("filename", "file", "audio", "audio_file", "file_path", "filepath", "wav", "wav_path")
_NAMES_OF_ROWS = (*columns.IDS, *columns.AUDIO, *_OTHER_NAMES_OF_AUDIO)
_START_BYTES = 2**16


def start_of(path: Path) -> str:
    """Enough of a file to tell its kind by, in lower case, whatever its encoding."""
    with path.open("rb") as file:
        start = unpacked(path, _START_BYTES) or file.read(_START_BYTES)
    return start[:_START_BYTES].decode("ascii", "ignore").replace("\0", "").strip().lower()


def is_json_lines(path: Path) -> bool:
    return start_of(path).startswith("{")


def has_header(path: Path, *needed: str) -> bool:
    """One that says which recording each row is about, and has these columns."""
    header = find_header(start_of(path), _NAMES_OF_ROWS)
    return header is not None and set(needed) <= set(header.names)


def has_texts(path: Path) -> bool:
    header = find_header(start_of(path), _NAMES_OF_ROWS)
    return header is not None and not {*_TEXTS, *columns.NORMALIZED}.isdisjoint(header.names)


def read_entries(tree: Tree, path: Path, split: str, audio_folders: Sequence[Path] | None) -> Iterator[Found]:
    """A column named `split` overrides the file's own. Without `audio_folders`, each row holds its recording."""
    rows = []
    for row in _json_rows(tree, path) if is_json_lines(path) else _table_rows(tree, path):
        if isinstance(row, Dropped):
            yield row
        elif problem := _bad_numbers(row):
            yield Dropped(tree.name_of(path, row.line), _name_of(row), BAD_ROW, problem)
        else:
            rows.append(_with_usual_names(row))
    present = {name for row in rows for name in row.cells}
    if rows and present.isdisjoint((*_TEXTS, *columns.NORMALIZED)):
        raise InputError(f"{path} has no column of transcripts, such as 'text'. It has {first_few(rows[0].cells)}.")
    if len(texts := [name for name in _TEXTS if name in present]) > 1:
        yield Note(f"{tree.name_of(path)} has the columns {first_few(texts)}. The transcripts are those of the first.")
    if _ids_are_of_sentences(rows):
        yield Note(f"In {tree.name_of(path)}, several recordings share an id. Each goes by its file's name instead.")
        rows = [
            Row(row.line, {"corpus_id" if name == "id" else name: cell for name, cell in row.cells.items()})
            for row in rows
        ]
    if audio_folders is None and not all(_name_of(row) for row in rows):
        rows = [Row(row.line, {**row.cells, "id": f"{path.stem}-{row.line}"}) for row in rows]
    channels = channel_numbers(row.cells.get(columns.CHANNEL, "") for row in rows)
    for id_, row in zip(ids_of(path, rows) if rows else (), rows, strict=True):
        where = tree.name_of(path, row.line)
        try:
            audio = (
                path if audio_folders is None else tree.recording(first_cell(row, columns.AUDIO) or id_, audio_folders)
            )
        except InputError as error:
            yield Dropped(where, id_, NO_AUDIO, str(error))
            continue
        entry = _entry(where, id_, audio, row, split, text_columns=texts[:1] or columns.NORMALIZED)
        if audio_folders is None:  # Any times are those in the recording that the clip was cut from.
            yield replace(entry, segment=Segment(row=row.line - 1))
        else:
            channel = channels.get(row.cells.get(columns.CHANNEL, ""))
            yield replace(entry, segment=parse_segment(*_segment_cells(row), channel))


def _ids_are_of_sentences(rows: Sequence[Row]) -> bool:
    """As in FLEURS, where an id is shared by the rows that have one text and different recordings."""
    texts = {(row.cells.get("id"), first_cell(row, _TEXTS)) for row in rows}
    ids, recordings = {id_ for id_, _ in texts}, {first_cell(row, columns.AUDIO) for row in rows}
    return None not in ids and len(texts) == len(ids) < len(recordings) == len(rows)


def _entry(where: str, id_: str, audio: Path, row: Row, split: str, text_columns: Sequence[str]) -> Entry:
    kinds = (columns.AUDIO, columns.SPEAKERS, columns.STARTS, columns.ENDS, ONSETS, text_columns)
    taken = {next((name for name in names if name in row.cells), "") for names in kinds} - set(columns.NORMALIZED)
    taken |= {"id", _SPLIT, columns.DURATION}
    onset = first_cell(row, ONSETS).strip()
    return Entry(
        where,
        id_,
        audio,
        text=first_cell(row, text_columns),
        speaker=first_cell(row, columns.SPEAKERS).strip(),
        split=row.cells.get(_SPLIT, "").strip() or split,
        columns={name: cell for name, cell in row.cells.items() if name not in taken},
        onset=parse_number(where, "the onset", onset) if onset else None,
    )


def _segment_cells(row: Row) -> tuple[str, str, str]:
    return first_cell(row, columns.STARTS), first_cell(row, columns.ENDS), row.cells.get(columns.DURATION, "")


def _bad_numbers(row: Row) -> str:
    try:
        parse_segment(*_segment_cells(row))
        parse_number("its onset", "the time", first_cell(row, ONSETS).strip() or 0)
    except InputError as error:
        return f"In {error}"
    return ""


def _name_of(row: Row) -> str:
    return first_cell(row, _NAMES_OF_ROWS).strip()


def _with_usual_names(row: Row) -> Row:
    cells = {name: cell for name, cell in row.cells.items() if cell or name not in columns.AUDIO}
    for usual, others in (("id",), columns.IDS), (columns.AUDIO, _OTHER_NAMES_OF_AUDIO):
        if cells.keys().isdisjoint(usual) and (other := next((name for name in others if name in cells), None)):
            cells[usual[0]] = cells.pop(other)
    return Row(row.line, cells)


def _table_rows(tree: Tree, path: Path) -> Iterable[Row | Dropped]:
    text = read_text(path)
    if not (header := find_header(text, _NAMES_OF_ROWS)):
        raise missing_header(path, text, "audio_filepath,text")
    found: list[Row | Dropped] = []

    def drop(line: int, cause: str) -> None:
        found.append(Dropped(tree.name_of(path, line), "", BAD_ROW, f"It has {cause}"))

    return [*table_rows(path, text, header, {name: name for name in header.names if name}, drop), *found]


def _json_rows(tree: Tree, path: Path) -> Iterator[Row | Dropped]:
    for number, line in Source(path).filled_lines.items():
        try:
            values = json_object(Path(path.name), number, line)
        except InputError as error:
            yield Dropped(tree.name_of(path, number), "", BAD_ROW, str(error))
        else:
            yield Row(number, {name: as_cell(value) for name, value in values.items()})
