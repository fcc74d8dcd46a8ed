"""From rows to utterances and their speech onsets."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, InputWarning, Report, first_few, quoted, refuse
from . import columns
from .columns import ONSET
from .formats import UNSAID, Format, read_rows
from .source import Wanted
from .tables import Row
from .values import parse_number

DEFAULT_GROUPS = ("etiology",)
_SEGMENT = (*columns.STARTS, *columns.ENDS, columns.DURATION, columns.CHANNEL)


class Utterance(NamedTuple):
    id: str
    line: int
    speaker: str
    groups: tuple[str, ...]  # Its label in each group column.
    audio: str
    text: str | None  # None if the manifest has no such column.
    normalized: tuple[str, ...]  # Those of the norm_text columns that the manifest has.
    segment: tuple[str, str, str, str] = ("", "", "", "")  # Its start, end, duration and channel, as written.
    cells: tuple[str, ...] = ()  # Of the columns that metrics read.


@dataclass(frozen=True)
class Manifest:
    path: Path
    utterances: dict[str, Utterance]
    is_trn: bool = False  # As in sclite, it may then have alternations, and its ids match in any case.

    def where(self, utterance: Utterance) -> str:
        return f"{self.path}, row {utterance.line} (id {quoted(utterance.id)})"


def read_manifest(
    path: Path,
    groups: Sequence[str] = DEFAULT_GROUPS,
    report: Report = refuse,
    given: Format = UNSAID,
    metric_columns: Sequence[str] = (),
) -> Manifest:
    wanted = (*columns.REFERENCES, *columns.NORMALIZED, *columns.SPEAKERS, *_SEGMENT, *groups, *metric_columns)
    rows, format = read_rows(path, Wanted(wanted, "text"), report, given)
    if len(present := [name for name in columns.REFERENCES if name in next(iter(rows.values())).cells]) > 1:
        message = f"{path.name} has the columns {first_few(present)}. The references were read from the first."
        warnings.warn(message, InputWarning, stacklevel=2)
    return to_manifest(path, rows, groups, metric_columns, is_trn=format == "trn")


def to_manifest(
    path: Path, rows: Mapping[str, Row], groups: Sequence[str], metric_columns: Sequence[str] = (), is_trn: bool = False
) -> Manifest:
    cells = [row.cells for row in rows.values()]
    present = set().union(*cells)

    def column(*names: str) -> list[str]:
        """The first of these that each row has. Rows of JSON Lines may differ in that."""
        found = [""] * len(cells)
        for name in (name for name in reversed(names) if name in present):
            found = [each.get(name, otherwise) for each, otherwise in zip(cells, found, strict=True)]
        return found

    def stripped(*names: str) -> Iterable[str]:
        return map(str.strip, column(*names))

    def together(parts: Sequence[Iterable[str]]) -> Iterable[tuple[str, ...]]:
        return zip(*parts, strict=True) if parts else [()] * len(cells)

    has_text = [not each.keys().isdisjoint(columns.REFERENCES) for each in cells]
    normalized = [name for name in columns.NORMALIZED if name in present]
    without_text = (row for row, has in zip(rows.values(), has_text, strict=True) if not has)
    for row in (each for each in without_text if each.cells.keys().isdisjoint(normalized)):
        raise InputError(
            f"{path}, row {row.line}: there is no column 'text' with the reference. "
            "Is this the predictions file, or a test list without transcripts?"
        )
    fields = (
        rows,
        [row.line for row in rows.values()],
        stripped(*columns.SPEAKERS),
        together([stripped(name) for name in groups]),
        stripped(*columns.AUDIO),
        [text if has else None for text, has in zip(column(*columns.REFERENCES), has_text, strict=True)],
        together([[" ".join(cell.split()) for cell in column(name)] for name in normalized]),
        together([column(*columns.STARTS), column(*columns.ENDS), column(columns.DURATION), column(columns.CHANNEL)]),
        together([column(name) for name in metric_columns]),
    )
    return Manifest(path, dict(zip(rows, map(Utterance._make, zip(*fields, strict=True)), strict=True)), is_trn)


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
