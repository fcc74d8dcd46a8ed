"""From rows to utterances and their speech onsets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, Report, quoted, refuse
from . import columns
from .columns import ONSET
from .formats import Wanted, read_rows
from .tables import Row, first_cell
from .values import parse_number

DEFAULT_GROUPS = ("etiology",)
_SEGMENT = (*columns.STARTS, *columns.ENDS, columns.DURATION)


class Utterance(NamedTuple):
    id: str
    line: int
    speaker: str
    groups: tuple[str, ...]  # Its label in each group column.
    audio: str
    text: str | None  # None if the manifest has no such column.
    normalized: tuple[str, ...]  # Those of the norm_text columns that the manifest has.
    segment: tuple[str, str, str] = ("", "", "")  # Its start, end and duration, as written.


@dataclass(frozen=True)
class Manifest:
    path: Path
    utterances: dict[str, Utterance]
    is_trn: bool = False  # As in sclite, it may then have alternations, and its ids match in any case.

    def where(self, utterance: Utterance) -> str:
        return f"{self.path}, row {utterance.line} (id {quoted(utterance.id)})"


def read_manifest(
    path: Path, groups: Sequence[str] = DEFAULT_GROUPS, report: Report = refuse, format: str | None = None
) -> Manifest:
    wanted = Wanted((*columns.REFERENCES, *columns.NORMALIZED, *columns.SPEAKERS, *_SEGMENT, *groups), "text")
    rows, format = read_rows(path, wanted, report, format)
    return to_manifest(path, rows, groups, is_trn=format == "trn")


def to_manifest(path: Path, rows: Mapping[str, Row], groups: Sequence[str], is_trn: bool = False) -> Manifest:
    return Manifest(path, {name: _utterance(path, name, row, groups) for name, row in rows.items()}, is_trn)


def _utterance(path: Path, name: str, row: Row, groups: Sequence[str]) -> Utterance:
    cells = row.cells
    normalized = tuple([" ".join(cells[column].split()) for column in columns.NORMALIZED if column in cells])
    text = None if cells.keys().isdisjoint(columns.REFERENCES) else first_cell(row, columns.REFERENCES)
    if text is None and not normalized:
        raise InputError(
            f"{path}, row {row.line}: there is no column 'text' with the reference. "
            "Is this the predictions file, or a test list without transcripts?"
        )
    return Utterance(
        id=name,
        line=row.line,
        speaker=first_cell(row, columns.SPEAKERS).strip(),
        groups=tuple([cells.get(column, "").strip() for column in groups]),
        audio=first_cell(row, columns.AUDIO).strip(),
        text=text,
        normalized=normalized,
        segment=(first_cell(row, columns.STARTS), first_cell(row, columns.ENDS), cells.get(columns.DURATION, "")),
    )


def read_onsets(path: Path, manifest: Manifest, report: Report = refuse) -> dict[str, float]:
    """Seconds from the start of each streaming utterance to its speech."""
    return to_onsets(path, read_rows(path, Wanted([ONSET], ONSET, manifest.utterances), report)[0], manifest, report)


def to_onsets(path: Path, rows: Mapping[str, Row], manifest: Manifest, report: Report = refuse) -> dict[str, float]:
    onsets = {}
    for name, row in rows.items():
        where = f"{path}, row {row.line} (id {quoted(name)})"
        if ONSET not in row.cells:
            raise InputError(f"{path}, row {row.line}: there is no column {ONSET!r}. Is this the streaming manifest?")
        try:
            onset = parse_number(where, ONSET, row.cells[ONSET])
        except InputError as error:
            report(str(error))
            continue
        if name not in manifest.utterances:
            report(f"{where}: this id is not in {manifest.path.name}. Are both of the same split?")
        elif onset < 0:
            report(f"{where}: {ONSET} is negative, so it lies outside the clip.")
        else:
            onsets[name] = onset
    return onsets
