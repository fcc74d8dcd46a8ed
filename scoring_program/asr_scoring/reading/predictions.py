"""From rows to hypotheses, checked against the manifest so that no mistake becomes a silent wrong score."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ..errors import InputError, InputWarning, first_few, quoted, refuse
from . import columns
from .alternations import has_alternations
from .formats import UNSAID, Format, read_rows
from .ids import by_id
from .manifests import Manifest
from .own_files import read_own_predictions
from .source import Wanted
from .tables import Row

_HYPOTHESIS_COLUMNS = (*columns.HYPOTHESES, "text")
_OF_A_MANIFEST = ("audio_filepath", *columns.NORMALIZED)


def read_predictions(path: Path, manifest: Manifest, by_line: bool = False, given: Format = UNSAID) -> dict[str, str]:
    """Hypotheses by id. With `by_line`, a .txt file without ids has one line for each row of the manifest."""
    wanted = Wanted((*_HYPOTHESIS_COLUMNS, *_OF_A_MANIFEST), "raw_hypos", manifest.utterances, by_line)
    rows, format = read_rows(path, wanted, given=given)
    rows = _under_the_manifests_ids(path, rows, manifest, any_case=manifest.is_trn or format == "trn")
    if format == "trn" and (
        row := next((row for row in rows.values() if has_alternations(row.cells["raw_hypos"])), None)
    ):
        raise InputError(f"{path}, row {row.line}: only references may have alternations. Are the two files swapped?")
    column = _hypothesis_column(path, rows, manifest)
    hypotheses = {name: row.cells[column] for name, row in rows.items()}
    if hypotheses.keys() != manifest.utterances.keys():
        _check_ids(path, rows, hypotheses, manifest)
    return hypotheses


def read_hypotheses(path: Path, manifest: Manifest) -> dict[str, str]:
    """From a run folder. What ingestion wrote is read just as the scoring program reads it, with nothing guessed."""
    with suppress(ValueError, csv.Error):
        if manifest.utterances.keys() <= (hypotheses := read_own_predictions(path)).keys():
            return hypotheses
    return read_predictions(path, manifest, by_line=True)


def _under_the_manifests_ids(path: Path, rows: dict[str, Row], manifest: Manifest, any_case: bool) -> dict[str, Row]:
    """In a table that we publish, an id such as -x gets an apostrophe, so that spreadsheets keep it as text."""
    if rows.keys() <= manifest.utterances.keys():
        return rows
    spellings = {f"'{name}": name for name in manifest.utterances if name.startswith(("-", "=", "+", "@"))}
    if any_case:
        spellings |= {name.casefold(): name for name in manifest.utterances}
    renamed = []
    for name, row in rows.items():
        meant = name if name in manifest.utterances else spellings.get(name.casefold() if any_case else name, name)
        renamed.append(Row(row.line, {**row.cells, "id": meant}))
    return by_id(path, renamed, (), refuse)


def _hypothesis_column(path: Path, rows: Mapping[str, Row], manifest: Manifest) -> str:
    present = {column for row in rows.values() for column in row.cells}
    column = next((name for name in _HYPOTHESIS_COLUMNS if name in present), "raw_hypos")
    if lacking := next((row for row in rows.values() if column not in row.cells), None):
        raise InputError(
            f"{path}, row {lacking.line}: there is no column {column!r} with the predicted text. "
            "Give that column this name."
        )
    if column == "text":
        if path.samefile(manifest.path) or not present.isdisjoint(_OF_A_MANIFEST):
            raise InputError(
                f"{path} looks like a manifest, whose 'text' is the reference. "
                "Put the predictions in a column 'raw_hypos' (or 'pred_text')."
            )
        warnings.warn(f"The predictions were read from the column 'text' of {path.name}.", InputWarning, stacklevel=2)
    return column


def _check_ids(path: Path, rows: Mapping[str, Row], hypotheses: Mapping[str, str], manifest: Manifest) -> None:
    missing = {name: None for name in manifest.utterances if name not in rows}
    extra = {name: None for name in rows if name not in manifest.utterances}
    loosely_missing = {_loose(name): name for name in missing} if extra else {}
    for name in extra:
        if meant := loosely_missing.get(_loose(name)):
            meant = stem if (stem := PureWindowsPath(name).stem) in missing else meant
            if unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", meant):
                raise InputError(
                    f"{path}, row {rows[name].line}: the id {quoted(name)} has its accents encoded in another way than "
                    f"in {manifest.path.name}, as happens to file names on macOS. Convert both files to Unicode NFC."
                )
            raise InputError(
                f"{path}, row {rows[name].line}: the id {quoted(name)} is {quoted(meant)} in {manifest.path.name}. "
                "Ids must match exactly: no folder or extension such as .wav, the same case and leading zeros."
            )
    if len(extra) == len(rows):
        raise InputError(
            f"{path} has no id in common with {manifest.path}: it has {first_few(extra)}, and the manifest "
            f"{first_few(missing)}. Is it for another split?"
        )
    for name, hypothesis in hypotheses.items():
        _check_swallowed(path, rows[name].line, hypothesis, missing)
    for utterance in manifest.utterances.values():
        _check_swallowed(manifest.path, utterance.line, utterance.text or "", extra)


def _loose(name: str) -> str:
    file_name = PureWindowsPath(unicodedata.normalize("NFC", name).casefold()).name
    return re.sub(r"\.(wav|flac|mp3|ogg|opus|m4a|0)$", "", file_name).lstrip("0")


def _check_swallowed(path: Path, line: int, text: str, absent: Collection[str]) -> None:
    """Two stray quotes make valid CSV of the rows between them."""
    for later in text.splitlines()[1:]:
        if swallowed := next((cell for cell in re.split("[,;\t]", later) if cell in absent), None):
            raise InputError(
                f"{path}, row {line}: a double quote is not closed, and takes in the row of {quoted(swallowed)}."
            )
