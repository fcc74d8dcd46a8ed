"""Reads what `rank` is given: Codabench's JSON and CSV exports, run folders and plain tables."""

import re
import zipfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from asr_scoring.interface.messages import InputError, first_few, noting_assumptions, quoted
from asr_scoring.interface.reading import (
    Header,
    find_header,
    missing_column,
    missing_header,
    parse_json,
    parse_number,
    read_text,
    table_rows,
    to_nfc,
)
from asr_scoring.interface.settings import KINDS, LATENCIES, METRICS, STREAM_METRICS, Kind

from .. import archives
from ..competition import Competition
from ..store import run_index
from ..store.run_folder import run_folders
from .copies import mark_copies
from .entry import Entry
from .export_rows import users_and_ids
from .run_entries import read_runs
from .teams import join_teams, read_teams

_MEASURES = (*METRICS, "latency_ms")
_TABLE = ("team", "system", "track", *_MEASURES, "eligible", "submitted")
_KINDS_BY_TRACK = {written: kind for kind in KINDS.values() for written in (kind.track, kind.name)}
_EXPORTED_COLUMN = re.compile(r"(.*)\((\d+)\)[-_](.+)")
_BOARD_ROUNDING = 0.051
_MAX_EXPORT_BYTES = 64 * 2**20
_NO_VALUE = ("", "n/a", "none", "null")
_ELIGIBLE = {"": True, "true": True, "yes": True, "false": False, "no": False}


def require_complete(paths: Sequence[Path], exclusions: Collection[str]) -> set[str]:
    """Returns the runs that are missing or awaited, and are among the `exclusions`. All missing ones must be."""
    excused = set()
    for folder, states in run_index.states_around(paths).items():
        missing, excluded = {name for name, state in states.items() if state == "missing"}, set(map(to_nfc, exclusions))
        if unexcused := sorted(missing - excluded):
            raise InputError(
                f"{folder} is not complete: it lacks {first_few(unexcused)}, or has only an earlier result. Give the "
                "`fetch`, `rescore` or `sweep` that writes it again. To rank without one, add --exclude with its name."
            )
        excused |= missing | (excluded & set(awaited_in([folder])))
    return excused


def awaited_in(paths: Sequence[Path]) -> list[str]:
    around = run_index.states_around(paths).values()
    return [name for states in around for name, state in states.items() if state == "awaited"]


def read(
    paths: Sequence[Path], teams: Path | None, competition: Competition | None = None, without: Collection[str] = ()
) -> tuple[list[Entry], list[str]]:
    """The entries, and what was assumed about them. They are ranked by the competition's metrics, if one is given."""
    like = competition.options.traits if competition else None
    notes = [f"Excluded, and missing from its folder: {first_few(sorted(without))}."] if without else []
    paths = [path for path in run_folders(paths) if to_nfc(path.name) not in without]
    with noting_assumptions() as notices:
        runs, others = read_runs([path for path in paths if path.is_dir()], notes, competition)
        entries = []
        for path in paths:
            if not path.is_dir():
                entries += _from_file(path, notes, like)
            elif path in runs:
                entries.append(runs[path])
        entries = _join_outputs(entries)
        everyone = join_teams([*entries, *others], read_teams(teams) if teams else {}, notes)
    entries, others = _with_the_same_metrics(everyone[: len(entries)], like), everyone[len(entries) :]
    counts = Counter((entry.team, entry.system, entry.kind) for entry in entries)
    if repeated := [f"{team}/{system}" for (team, system, _), count in counts.items() if count > 1]:
        raise InputError(f"{first_few(repeated)} is listed twice in one track. Give each result once.")
    return mark_copies(_in_order(entries, notes), others), notes + list(map(str, notices))


def _ranked_like(kind: Kind, like: Kind | None) -> Kind:
    if like and like.streams:
        kind = kind.timed_by(like.latency, like.tie_ms)
    return kind.showing(like.rates) if like else kind


def _with_the_same_metrics(entries: list[Entry], like: Kind | None) -> list[Entry]:
    if like:
        return [replace(entry, kind=_ranked_like(entry.kind, like)) for entry in entries]
    found = {entry.kind for entry in entries if entry.scored}
    if len(found) > len({kind.name for kind in found}):
        raise InputError(
            "Some entries of one track are ranked by other metrics than the rest. Add --competition, whose "
            "settings then decide. A plain table is ranked by CER without it."
        )
    return entries


def _join_outputs(entries: list[Entry]) -> list[Entry]:
    """An export has scores alone. A folder that is named after a row tells all else about that row."""
    rows = {entry.system for entry in entries if not entry.folder}
    outputs = {entry.system: entry for entry in entries if entry.folder and entry.system in rows}
    joined = []
    for entry in entries:
        if run := outputs.get(entry.system):
            if entry == run:
                continue
            rate = entry.kind.rates[0]
            if (
                run.kind.streams != entry.kind.streams
                or abs(run.figures.get(rate, 0) - entry.figures.get(rate, 0)) > _BOARD_ROUNDING
            ):
                raise InputError(
                    f"The folder {quoted(run.system)} does not hold the output of the row of that name: its track or "
                    "its score differs. Download that submission's scoring output again, or rename the folder."
                )
            when = run if run.submitted else entry
            entry = replace(
                run,
                team=entry.team,
                kind=entry.kind.timed_by(entry.kind.latency, run.kind.tie_ms),
                figures={**run.figures, **entry.figures} if entry.scored else entry.figures,
                eligible=entry.eligible and run.eligible,
                submitted=when.submitted,
                order=when.order,
            )
        joined.append(entry)
    return joined


def _from_file(path: Path, notes: list[str], like: Kind | None) -> list[Entry]:
    if zipfile.is_zipfile(path) and path.suffix.lower() == ".zip":
        return _from_zip(path, notes, like)
    text = read_text(path)
    if text.lstrip().startswith("{"):
        return _from_export(path, _json_rows(path, text, notes), notes)
    header = find_header(text, ("team", "system", "username"))
    if header is None:
        raise missing_header(path, text, "team,system,track,cer,latency_ms (or Codabench's Username)")
    if "username" not in header.names or "system" in header.names:
        return _from_table(path, text, header, like)
    wanted = {name: name for name in header.names if name == "username" or _EXPORTED_COLUMN.fullmatch(name)}
    rows = [(row.cells["username"].strip(), row.cells) for row in table_rows(path, text, header, wanted)]
    return _from_export(path, rows, notes)


def _from_zip(path: Path, notes: list[str], like: Kind | None) -> list[Entry]:
    """Codabench's export of all phases, with a CSV for each."""
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name.removesuffix(path.suffix) + ".csv")
        try:
            with zipfile.ZipFile(path) as archive:
                tables = {name[:-4]: name for name in archive.namelist() if re.fullmatch(r"(?!__MACOSX).*\.csv", name)}
                if tables:
                    with archive.open(tables[_last_phase(path, tables, notes)]) as packed:
                        copy.write_bytes(packed.read(_MAX_EXPORT_BYTES + 1))
        except archives.UNREADABLE:
            raise InputError(f"{path} is not a whole zip. Download it again.") from None
        if not tables or copy.stat().st_size > _MAX_EXPORT_BYTES:
            raise InputError(f"{path} is not a Codabench export: it has no CSV file of up to 64 MB.")
        try:
            return _from_file(copy, notes, like)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


def _last_phase(path: Path, names: Collection[str], notes: list[str]) -> str:
    """A board's name ends with its phase's id."""
    name = max(names, key=lambda name: [int(id_) for id_ in re.findall(r"\((\d{1,18})\)$", name)])
    if len(names) > 1:
        notes.append(f"{path.name} has {len(names)} phases. The last, {quoted(name)}, was ranked.")
    return name


def _json_rows(path: Path, text: str, notes: list[str]) -> list[tuple[str, dict[str, Any]]]:
    boards = parse_json(path, text)
    if not boards or not all(
        isinstance(rows, dict) and all(isinstance(row, dict) for row in rows.values()) for rows in boards.values()
    ):
        raise InputError(f"{path} is not a Codabench export. For a run, give its folder.")
    return list(boards[_last_phase(path, boards, notes)].items())


def _from_export(path: Path, rows: Sequence[tuple[str, Mapping[str, Any]]], notes: list[str]) -> list[Entry]:
    """The board's columns tell which competition it is."""
    found = [
        match
        for name in dict.fromkeys(name for _, cells in rows for name in cells)
        if (match := _EXPORTED_COLUMN.fullmatch(name))
    ]
    columns = {column_key(match[3]): match[0] for match in found}
    if not rows:
        raise InputError(f"{path} has no entries. Have the migrated runs been added to the final phase's board?")
    if len({match[2] for match in found}) > 1:
        raise InputError(f"{path} has the columns of several tasks. Export the final phase alone.")
    kind = _kind_with(list(columns))
    if kind is None:
        raise InputError(f"{path} has no metric's column, such as CER; it has {first_few(sorted(columns)) or 'none'}.")
    notes.append(f"{path.name} holds the results of the task {quoted(found[0][1])}. An export has no receipts.")
    entries = []
    for (name, row), (user, id_) in zip(rows, users_and_ids(path, [name for name, _ in rows]), strict=True):
        cells = {key: str(row.get(column, "")) for key, column in columns.items()}
        if "eligible" in cells and cells["eligible"].strip().lower() in _NO_VALUE:
            cells = {}  # Codabench shows such a row as Finished, and first.
        entries.append(_entry(f"{path}, {quoted(name)}", user, f"{user}-{id_}", kind, {**cells, "submitted": str(id_)}))
    return entries


def _kind_with(columns: Sequence[str]) -> Kind | None:
    """The first kind that can have these columns."""
    if not any(key in METRICS and key not in STREAM_METRICS for key in columns):
        return None
    is_streamed = any(key in LATENCIES.values() for key in columns)
    return KINDS["track2" if is_streamed else "track1" if "cer" in columns else "transcripts"].with_columns(columns)


def _from_table(path: Path, text: str, header: Header, like: Kind | None) -> list[Entry]:
    # A table whose only measure is WER can be of just one kind, so it needs no column to say which.
    implied = (
        None
        if "cer" in header.names or "track" in header.names
        else _kind_with([name for name in header.names if name in METRICS and name not in STREAM_METRICS])
    )
    for name in ("team", "system") if implied else ("team", "system", "track"):
        if name not in header.names:
            raise missing_column(path, header, name)
    entries = []
    for row in table_rows(path, text, header, {name: name for name in _TABLE}):
        where, cells = f"{path}, row {row.line}", {key: cell.strip() for key, cell in row.cells.items()}
        kind = implied or _KINDS_BY_TRACK.get(re.sub(r"\s|[.,]0+$", "", cells["track"].lower()))
        if kind is None:
            tracks = ", ".join(sorted(each.track for each in KINDS.values()))
            raise InputError(f"{where}: track is {quoted(cells['track'])}; it must be one of {tracks}.")
        if not cells["team"] or not cells["system"]:
            raise InputError(f"{where}: the team or the system is empty.")
        kind = _ranked_like(kind, like)
        for name in kind.decided_by:
            if name not in cells:
                raise missing_column(path, header, name)
        entries.append(_entry(where, cells["team"], cells["system"], kind, cells))
    return entries


def _entry(where: str, team: str, system: str, kind: Kind, cells: Mapping[str, str]) -> Entry:
    def measure(key: str) -> float | None:
        written = cells.get(key, "").strip()
        if written.lower() in _NO_VALUE or (key.endswith("_ms") and not kind.streams):
            return None
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", written) and key.endswith("_ms"):
            raise InputError(f"{where}: {key} is {written}, which could be thousands or decimals. Drop the comma.")
        value = parse_number(where, key, written)
        if abs(value) >= 1e10 or (value < 0 and key != "latency_ms"):
            raise InputError(f"{where}: {key} is {written}, which no system can score.")
        return value

    written = cells.get("eligible", "").strip().lower()
    eligible = _ELIGIBLE[written] if written in _ELIGIBLE else parse_number(where, "eligible", written)
    if eligible not in (0, 1):
        raise InputError(f"{where}: eligible is {quoted(written)}; it must be 1 or 0.")
    submitted = cells.get("submitted", "")
    figures = {key: value for key in _MEASURES if (value := measure(key)) is not None}
    system = to_nfc(system)  # As a folder's name is, with which it may be matched.
    return Entry(team, system, kind, figures, bool(eligible), submitted, _moment(where, submitted))


def _moment(where: str, written: str) -> float:
    if re.fullmatch(r"[0-9]{0,15}", written):
        return int(written or 0)
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        raise InputError(
            f"{where}: submitted is {quoted(written)}. Give a submission id, or a date as 2030-10-31 12:00."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _in_order(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """Ids compare with ids and dates with dates. Where a track has neither throughout, the order given decides."""
    for kind in dict.fromkeys(entry.kind for entry in entries):
        rivals = [entry for entry in entries if entry.kind == kind and entry.scored]
        forms = {entry.submitted.isdigit() if entry.submitted else None for entry in rivals}
        if forms not in ({True}, {False}):
            entries = [
                replace(entry, order=number) if entry.kind == kind else entry for number, entry in enumerate(entries)
            ]
            if len(forms) > 1:
                notes.append(
                    "Not every entry says in the same way when it was submitted, so ties go to the one given first."
                )
    return entries


def column_key(title: str) -> str:
    """`TTFT-stable (ms)` is ttft_stable_ms, and `CER (%)` is cer."""
    key = "_".join(re.findall(r"[a-z0-9]+", title.lower()))
    return f"{key}_ms" if key in ("latency", "word_latency", "ttft_stable", "ttlt") else key
