"""Files that are not text as they stand. Each becomes the text that it would be saved as, so every reader takes it."""

import csv
import gzip
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError

MAX_FILE_BYTES = 256 * 2**20


def too_large(path: Path) -> InputError:
    return InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")


def without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def unpacked(path: Path, most: int) -> bytes | None:
    """About `most` bytes, or all if there are fewer. None for an ordinary file."""
    if path.suffix.lower() not in _PACKED:
        return None
    kind, read = _PACKED[path.suffix.lower()]
    with path.open("rb"):  # So that a missing file is not called a damaged one.
        pass
    try:
        return read(path, most)
    except InputError:
        raise
    except Exception as error:  # Each library has errors of its own.
        raise InputError(f"{path} is not a whole {kind} ({error}). Save or download it again.") from None


def _from_gzip(path: Path, most: int) -> bytes:
    with gzip.open(path) as file:
        return file.read(most)


def _from_workbook(path: Path, most: int) -> bytes:
    """Its one sheet, as CSV."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 2 * MAX_FILE_BYTES:
            raise too_large(path)
    workbook = CalamineWorkbook.from_path(str(path))
    visible = (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
    filled = [sheet for sheet in map(workbook.get_sheet_by_name, visible) if sheet.height]
    if len(filled) > 1:
        raise InputError(
            f"{path} has the sheets {filled[0].name!r} and {filled[1].name!r}. Keep one, or save it as CSV."
        )
    text = io.StringIO()
    rows = filled[0].to_python(skip_empty_area=False) if filled else []
    csv.writer(text).writerows([_as_typed(cell) for cell in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def _as_typed(cell: object) -> object:
    """A workbook keeps every number as a fraction."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _from_parquet(path: Path, most: int) -> bytes:
    """As JSON Lines. Audio that it holds is left out, but for its file's name."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    leaves = [file.schema.column(number) for number in range(len(file.schema))]
    names = [each.path for each in leaves if not each.max_repetition_level and not _holds_bytes(each)]
    rows = (row for batch in file.iter_batches(1000, columns=names) for row in batch.to_pylist())
    return b"".join(_up_to(most, (json.dumps(_flat(row), default=str).encode() + b"\n" for row in rows)))


def _holds_bytes(column: Any) -> bool:
    return bool(column.physical_type == "BYTE_ARRAY" and column.logical_type.type == "NONE")


def _flat(row: dict[str, object]) -> dict[str, object]:
    return {name: value.get("path") if isinstance(value, dict) else value for name, value in row.items()}


def _up_to(most: int, parts: Iterable[bytes]) -> Iterator[bytes]:
    for part in parts:
        yield part
        if (most := most - len(part)) <= 0:
            return


_PACKED: dict[str, tuple[str, Callable[[Path, int], bytes]]] = {
    ".gz": ("gzip file", _from_gzip),
    ".xlsx": ("Excel workbook", _from_workbook),
    ".parquet": ("Parquet file", _from_parquet),
}
