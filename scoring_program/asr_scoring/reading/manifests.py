"""Manifests and predictions, checked against each other so that no mistake becomes a silent wrong score."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from .errors import InputError, InputWarning, Report, first_few, quoted, refuse
from .formats import read_rows
from .normalizers import NORMALIZERS, References
from .tables import Row, check_length, parse_number, read_text, split_lines

NORMALIZED = ("norm_text_with_disfluency", "norm_text_without_disfluency")
ONSET = "mfa_speech_start"
_HYPOTHESIS_COLUMNS = ("raw_hypos", "pred_text", "hypothesis", "prediction", "text")


class Utterance(NamedTuple):
    id: str
    line: int
    speaker: str
    etiology: str
    audio: str
    text: str
    normalized: References | None


@dataclass(frozen=True)
class Manifest:
    path: Path
    utterances: dict[str, Utterance]

    def where(self, utterance: Utterance) -> str:
        return f"{self.path}, row {utterance.line} (id {quoted(utterance.id)})"

    def references(self, utterance: Utterance, normalizer: str) -> References:
        try:
            return utterance.normalized or NORMALIZERS[normalizer].reference(utterance.text)
        except InputError as error:
            raise InputError(f"{self.where(utterance)}: {error}.") from None


def read_manifest(path: Path, normalizer: str = "sapc2", report: Report = refuse) -> Manifest:
    rows = read_rows(
        path, read_text(path), ("text", *NORMALIZED, "speaker", "etiology", "audio_filepath"), "text", report
    )
    return Manifest(path, {name: _utterance(path, name, row, normalizer) for name, row in rows.items()})


def _utterance(path: Path, name: str, row: Row, normalizer: str) -> Utterance:
    cells = row.cells
    # The norm_text columns hold the sapc2 normalizer's output, so they are no use to another one.
    given = [" ".join(cells[column].split()) for column in NORMALIZED if column in cells and normalizer == "sapc2"]
    if len(given) == 1:
        raise InputError(f"{path}, row {row.line}: give both of the columns {first_few(NORMALIZED)}, or neither.")
    if not given and "text" not in cells:
        raise InputError(
            f"{path}, row {row.line}: there is no column 'text' with the reference. "
            "Is this the predictions file, or a test list without transcripts?"
        )
    speaker, etiology, audio = (cells.get(column, "").strip() for column in ("speaker", "etiology", "audio_filepath"))
    return Utterance(
        name, row.line, speaker, etiology, audio, cells.get("text", ""), References(*given) if given else None
    )


def read_onsets(path: Path, manifest: Manifest, report: Report = refuse) -> dict[str, float]:
    """Seconds from the start of each streaming utterance to its speech."""
    onsets = {}
    for name, row in read_rows(path, read_text(path), [ONSET], ONSET, report).items():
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


def read_predictions(path: Path, manifest: Manifest, by_line: bool = False) -> dict[str, str]:
    """Hypotheses by id. With `by_line`, a .txt file has one line for each row of the manifest, and no ids."""
    text = read_text(path)
    if by_line and path.suffix.lower() == ".txt":
        lines = split_lines(path, text)
        starts = [line.split(maxsplit=1)[0] for line in lines if line.strip()]
        if not starts or len(set(starts)) < len(starts) or not manifest.utterances.keys() >= set(starts):
            return _pair_lines(path, lines, manifest)
    rows = read_rows(path, text, (*_HYPOTHESIS_COLUMNS, "audio_filepath", *NORMALIZED), "raw_hypos")
    column = _hypothesis_column(path, rows, manifest)
    hypotheses = {name: row.cells[column] for name, row in rows.items()}
    if hypotheses.keys() != manifest.utterances.keys():
        _check_ids(path, rows, hypotheses, manifest)
    return hypotheses


def _pair_lines(path: Path, lines: list[str], manifest: Manifest) -> dict[str, str]:
    expected = len(manifest.utterances)
    while len(lines) > expected and not lines[-1].strip():
        lines.pop()
    if len(lines) != expected:
        raise InputError(
            f"{path} has {len(lines):,} lines, but the test list has {expected:,} rows. Write one line for each row, "
            "in its order, with no header, and an empty line where there is no transcript."
        )
    checked = (check_length(f"{path}, row {number}", line) for number, line in enumerate(lines, 1))
    return dict(zip(manifest.utterances, checked, strict=True))


def _hypothesis_column(path: Path, rows: Mapping[str, Row], manifest: Manifest) -> str:
    present = {column for row in rows.values() for column in row.cells}
    column = next((name for name in _HYPOTHESIS_COLUMNS if name in present), "raw_hypos")
    if lacking := next((row for row in rows.values() if column not in row.cells), None):
        raise InputError(f"{path}, row {lacking.line}: there is no column {column!r} with the predicted text.")
    if column == "text":
        if path.samefile(manifest.path) or not present.isdisjoint(("audio_filepath", *NORMALIZED)):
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
            raise InputError(
                f"{path}, row {rows[name].line}: the id {quoted(name)} is {quoted(meant)} in {manifest.path.name}. "
                "Ids must match exactly: no folder or extension such as .wav, the same case and leading zeros."
            )
    if len(extra) == len(rows):
        raise InputError(
            f"{path} has no id in common with {manifest.path}: it has {first_few(extra)}, and the manifest "
            f"{first_few(missing)}. Is it for another split, or a file without ids (--competition transcripts)?"
        )
    for name, hypothesis in hypotheses.items():
        _check_swallowed(path, rows[name].line, hypothesis, missing)
    for utterance in manifest.utterances.values():
        _check_swallowed(manifest.path, utterance.line, utterance.text, extra)


def _loose(name: str) -> str:
    return re.sub(r"\.(wav|flac|mp3|ogg|opus|m4a|0)$", "", PureWindowsPath(name.casefold()).name).lstrip("0")


def _check_swallowed(path: Path, line: int, text: str, absent: Collection[str]) -> None:
    """Two stray quotes make valid CSV of the rows between them."""
    for later in text.splitlines()[1:]:
        if swallowed := next((cell for cell in re.split("[,;\t]", later) if cell in absent), None):
            raise InputError(
                f"{path}, row {line}: a double quote is not closed, and takes in the row of {quoted(swallowed)}."
            )
