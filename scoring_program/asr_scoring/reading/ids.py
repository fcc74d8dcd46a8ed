"""Gives each row its id. A row without one goes by its audio file, as in NeMo's manifests and in Common Voice."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PureWindowsPath

from ..errors import InputError, Report, quoted
from . import columns
from .tables import Row, first_cell
from .values import parse_number


def by_id(path: Path, rows: Sequence[Row], known_ids: Collection[str], report: Report) -> dict[str, Row]:
    names = ids_of(path, rows, known_ids)
    if rows and len(found := dict(zip(names, rows, strict=True))) == len(rows) and "" not in found:
        return found
    found = {}
    for name, row in zip(names, rows, strict=True):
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


def ids_of(path: Path, rows: Sequence[Row], known_ids: Collection[str] = ()) -> list[str]:
    if all("id" in row.cells for row in rows):
        return [row.cells["id"].strip() for row in rows]
    namings = list(_namings(path, rows))
    unique = [names for names in namings if len(set(names)) == len(names)] or namings
    # Predictions may be for only some rows, and so seem to need less of a name than the manifest did.
    return max(unique, key=lambda names: sum(name in known_ids for name in names))


def _namings(path: Path, rows: Sequence[Row]) -> Iterator[list[str]]:
    """From the shortest: the file's name without its extension; then with the segment's start; then with folders."""
    files = [PureWindowsPath(first_cell(row, columns.AUDIO).strip()) for row in rows]
    starts = []
    for row in rows:
        start = first_cell(row, columns.STARTS).strip()
        starts.append(f"@{parse_number(f'{path}, row {row.line}', 'the start', start or 0):.10g}")
    for depth in range(max(1, *(len(file.parts) for file in files))):
        names = ["/".join((*file.parts[-1 - depth : -1], file.stem)) for file in files]
        for naming in names, [name + start for name, start in zip(names, starts, strict=True)]:
            yield [
                row.cells["id"].strip() if "id" in row.cells else name for row, name in zip(rows, naming, strict=True)
            ]
