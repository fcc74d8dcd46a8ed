"""From rows to utterances and their speech onsets."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, Report, quoted, refuse
from .formats import Wanted, read_rows
from .tables import Row
from .values import parse_number

NORMALIZED = ("norm_text_with_disfluency", "norm_text_without_disfluency")
ONSET = "mfa_speech_start"
# Results are broken down by each of these columns.
GROUP_COLUMNS = ("etiology",)


class Utterance(NamedTuple):
    id: str
    line: int
    speaker: str
    groups: tuple[str, ...]  # Its label in each of GROUP_COLUMNS.
    audio: str
    text: str | None  # None if the manifest has no such column.
    normalized: tuple[str, ...]  # Those of the NORMALIZED columns that the manifest has.


@dataclass(frozen=True)
class Manifest:
    path: Path
    utterances: dict[str, Utterance]

    def where(self, utterance: Utterance) -> str:
        return f"{self.path}, row {utterance.line} (id {quoted(utterance.id)})"


def read_manifest(path: Path, report: Report = refuse) -> Manifest:
    wanted = Wanted(("text", *NORMALIZED, "speaker", *GROUP_COLUMNS, "audio_filepath"), "text")
    return to_manifest(path, read_rows(path, wanted, report))


def to_manifest(path: Path, rows: Mapping[str, Row]) -> Manifest:
    return Manifest(path, {name: _utterance(path, name, row) for name, row in rows.items()})


def _utterance(path: Path, name: str, row: Row) -> Utterance:
    cells = row.cells
    normalized = tuple(" ".join(cells[column].split()) for column in NORMALIZED if column in cells)
    if not normalized and "text" not in cells:
        raise InputError(
            f"{path}, row {row.line}: there is no column 'text' with the reference. "
            "Is this the predictions file, or a test list without transcripts?"
        )
    speaker, audio, *groups = [
        cells.get(column, "").strip() for column in ("speaker", "audio_filepath", *GROUP_COLUMNS)
    ]
    return Utterance(name, row.line, speaker, tuple(groups), audio, cells.get("text"), normalized)


def read_onsets(path: Path, manifest: Manifest, report: Report = refuse) -> dict[str, float]:
    """Seconds from the start of each streaming utterance to its speech."""
    return to_onsets(path, read_rows(path, Wanted([ONSET], ONSET), report), manifest, report)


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
