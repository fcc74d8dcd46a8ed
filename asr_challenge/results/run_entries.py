"""Run folders as entries of a ranking."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr_scoring.interface import InputError, Metrics, SplitFigures, figure, first_few, settings_of, to_nfc

from .holds import Gap
from .provenance import Provenance, read_provenance
from .ranking import MEASURES, Entry, GroupRates
from .run_folder import UNKNOWN_ONSETS, read_metrics, require_same_onsets, require_same_rates


def read_runs(folders: Sequence[Path], notes: list[str]) -> dict[Path, Entry]:
    """Of a competition's fetched runs, only those of its latest phase."""
    provenances = {folder: read_provenance(folder) for folder in folders}
    latest: dict[str, Provenance] = {}
    for each in filter(None, provenances.values()):
        if each.phase_number >= latest.get(each.competition, each).phase_number and not each.late:
            latest[each.competition] = each
    kept = [
        folder
        for folder, each in provenances.items()
        if not each or each.phase_number == latest.get(each.competition, each).phase_number
    ]
    if len(kept) < len(folders):
        phases = first_few(dict.fromkeys(each.phase for each in latest.values()))
        notes.append(
            f"The runs of the phase {phases} were ranked, and {len(folders) - len(kept):,} of other phases were not."
        )
    if early := [each.phase for each in latest.values() if not each.is_last_phase]:
        notes.append(
            f"This ranking is not final: {first_few(early)} is not the last phase, whose runs are yet to be fetched."
        )
    documents = {folder: read_metrics(folder) for folder in kept}
    _require_same_data(documents)
    timed = [
        figures for document in documents.values() for figures in document["splits"].values() if "ttft_ms" in figures
    ]
    if len(timed) > 1 and not all("onsets" in figures for figures in timed):
        notes.append(UNKNOWN_ONSETS)
    names = {
        folder: to_nfc(folder.resolve().name) for folder in kept
    }  # macOS may store an accent apart from its letter.
    counts = Counter(names.values())
    entries = {
        folder: entry_of(
            name if counts[name] == 1 else to_nfc(folder.as_posix()), documents[folder], provenances[folder]
        )
        for folder, name in names.items()
    }
    return {folder: replace(entry, folder=folder) for folder, entry in entries.items()}


def entry_of(name: str, document: Metrics, provenance: Provenance | None) -> Entry:
    audit, interval = document.get("streaming_audit"), _ranked_figure(document, "cer_interval")
    wer_interval = _ranked_figure(document, "wer_interval")
    entry = Entry(
        name,
        name,
        settings_of(document).traits,
        **{key: _ranked_figure(document, key) for key in MEASURES},
        eligible=document["verdict"] == "accepted",
        cer_interval=tuple(interval) if interval else None,
        wer_interval=tuple(wer_interval) if wer_interval else None,
        broken_rules=tuple(reason["rule"] for reason in document["reasons"] if "rule" in reason),
        disturbed=document["run"].get("disturbed", False),
        estimate=document["run"].get("estimate", False),
        is_sample="sample" in document["run"],
        groups=tuple(
            GroupRates(column, label, each["cer"], each["wer"])
            for column in settings_of(document).groups
            for label, each in (_ranked_figure(document, f"by_{column}") or {}).items()
        ),
        gap=Gap(audit["gap"], audit["standard_error"]) if audit else None,
    )
    if not provenance:
        return entry
    return replace(
        entry,
        team=provenance.user,
        organization=provenance.team or "",
        submitted=provenance.submitted.isoformat(),
        order=provenance.submitted.timestamp(),
        set_aside=provenance.set_aside,
    )


def with_users_from_names(entries: list[Entry], notes: list[str]) -> list[Entry]:
    """Outputs that were downloaded by hand are in folders such as alice-21 and alice-22, which are one user's."""
    users = {
        entry: found[1]
        for entry in entries
        if entry.folder and entry.team == entry.system and (found := re.fullmatch(r"(.+)-\d+", entry.system))
    }
    counts = Counter([*users.values(), *(entry.team for entry in entries)])
    if joined := sorted({user for user in users.values() if counts[user] > 1}):
        notes.append(
            f"Folders named <user>-<number> count as one user's: {first_few(joined)}. If they are not, list each "
            "folder's team in --teams."
        )
    return [replace(entry, team=users[entry]) if users.get(entry) in joined else entry for entry in entries]


def _require_same_data(runs: Mapping[Path, Metrics]) -> None:
    scored = [(path, document) for path, document in runs.items() if document["splits"]]
    for path, document in scored[1:]:
        require_same_rates(*scored[0], path, document)
        if _ranked_figure(document, "data") != _ranked_figure(scored[0][1], "data"):
            raise InputError(f"{scored[0][0]} and {path} end with different splits or data, so they cannot be ranked.")
    first_with: dict[str, tuple[Path, SplitFigures]] = {}
    first_of_track: dict[str, tuple[Path, Metrics]] = {}
    for path, document in scored:
        for figures in (each for each in document["splits"].values() if "onsets" in each):
            require_same_onsets(*first_with.setdefault(figures["data"], (path, figures)), path, figures)
        other, others_document = first_of_track.setdefault(settings_of(document).kind, (path, document))
        if _rules_of(document) != _rules_of(others_document):
            raise InputError(
                f"{other} and {path} were judged by different rules. `rescore` both with one --competition."
            )


def _rules_of(document: Metrics) -> tuple[object, ...]:
    """Those that bear on its last split."""
    settings = settings_of(document)
    return settings.rules.switched_on(settings.traits.streams), settings.traits.streams and settings.rules.exempts(
        list(document["splits"])[-1]
    )


def _ranked_figure(document: Metrics, key: str) -> Any:
    """Of the last split. None if the run has no such figure."""
    return figure(list(document["splits"].values())[-1], key) if document["splits"] else None
