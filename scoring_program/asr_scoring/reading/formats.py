"""From a file to rows by id. A file is read as a format only on evidence, or because the user says so."""

from collections.abc import Callable, Iterator
from pathlib import Path
from warnings import catch_warnings

from ..errors import InputError, Report, quoted, refuse
from . import columns
from .evidence import TRN_COMMENT, TRN_ID, evident_format, format_of_extension, text_header
from .ids import by_id
from .lines import as_cell, json_object, keyed_lines
from .source import Source, Wanted
from .tables import Row, find_header, missing_column, missing_header, table_rows
from .text_files import check_length


def read_rows(
    path: Path, wanted: Wanted, report: Report = refuse, format: str | None = None
) -> tuple[dict[str, Row], str]:
    """Rows by id, in the file's order, with those of the wanted columns that it has; and the file's format."""
    source = Source(path)
    if not source.text.strip() and not (wanted.lines_expected or format == "lines"):
        raise InputError(f"{path} is empty.")
    if not (format := format or evident_format(source, wanted)):
        raise InputError(
            f"{path} does not show what format it has: it has no header such as id,{wanted.text_column}, and starts "
            f"{quoted(source.text.strip().splitlines()[0])}. Add --format lines if each line is only a transcript, "
            "--format kaldi if each starts with an id, or --format trn if each ends with one in parentheses."
        )
    return by_id(path, list(FORMATS[format](source, wanted)), wanted.known_ids, report), format


def formats_of_a_pair(references: Path, predictions: Path, given: str | None) -> list[str | None]:
    """--format is for the file that shows no format. If both show one, it is for those whose extension names none."""
    if given is None:
        return [None, None]
    if given not in FORMATS:
        raise InputError(f"--format takes {', '.join(FORMATS)}; not {quoted(given)}.")
    paths = references, predictions
    for shown in [_shows_its_format(path) for path in paths], [bool(format_of_extension(path)) for path in paths]:
        if not all(shown):
            return [None if shows else given for shows in shown]
    return [given, given]


def _shows_its_format(path: Path) -> bool:
    """A line that only looks like a header, further down, does not count against what the user says."""
    with catch_warnings(action="ignore"):  # It is read again, and any notice is given then.
        return (
            evident_format(Source(path), Wanted((), "text", lines_expected=False, header_comes_first=True)) is not None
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
    return (Row(number, {"id": id_, wanted.text_column: text}) for number, id_, text in keyed_lines(source))


def _trn(source: Source, wanted: Wanted) -> Iterator[Row]:
    for number, line in source.filled_lines.items():
        if line.lstrip().startswith(TRN_COMMENT):
            continue
        name = TRN_ID.search(source.checked(number, line))
        if not name:
            raise InputError(f"{source.path}, row {number}: a .trn line must end with its id in parentheses.")
        yield Row(number, {"id": name[1], wanted.text_column: line[: name.start()].strip()})


def _json_lines(source: Source, wanted: Wanted) -> Iterator[Row]:
    for number, line in source.filled_lines.items():
        where = f"{source.path}, row {number}"
        entry = json_object(source.path, number, line)
        keys = ("id", *columns.AUDIO, *columns.STARTS, *wanted.columns)
        cells = {name: _cell(where, name, entry[name]) for name in keys if name in entry}
        if cells.keys().isdisjoint(("id", *columns.AUDIO)):
            raise InputError(f"{where}: there is neither an 'id' nor an 'audio_filepath'.")
        yield Row(number, cells)


def _cell(where: str, name: str, value: object) -> str:
    if isinstance(value, list | dict | bool) or value != value:
        raise InputError(f"{where}: {name} is {quoted(value)}, not text.")
    return check_length(where, as_cell(value))


# By their names after --format.
FORMATS: dict[str, Callable[[Source, Wanted], Iterator[Row]]] = {
    "csv": _table,
    "kaldi": _kaldi,
    "trn": _trn,
    "nemo": _json_lines,
    "lines": _plain_lines,
}
