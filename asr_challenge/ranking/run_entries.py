"""Run folders as entries of a ranking."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asr_scoring.interface import InputError, Metrics, figure, first_few, settings_of, to_nfc

from ..store.provenance import Provenance, read_provenance
from ..store.run_folder import UNKNOWN_ONSETS, ranked_data, read_metrics, require_comparable
from .holds import Gap
from .winners import BY_SPLIT, Entry, GroupRates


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
    audit, figures, kind = document.get("streaming_audit"), document["summary"]["figures"], settings_of(document).traits
    known = [key for key in (*kind.computed, "latency_ms") if key in figures]
    entry = Entry(
        name,
        name,
        kind,
        {key: figures[key] for key in known},
        eligible=document["verdict"] == "accepted",
        intervals={key: (ends[0], ends[1]) for key in known if (ends := figures.get(f"{key}_interval"))},
        broken_rules=tuple(reason["rule"] for reason in document["reasons"] if "rule" in reason),
        disturbed=document["run"].get("disturbed", False),
        estimate=document["run"].get("estimate", False),
        is_sample="sample" in document["run"],
        groups=list(_parts(document)),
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


def _parts(document: Metrics) -> Iterator[GroupRates]:
    """The splits whose mean is its score, or else the groups of its one split."""
    settings, ranked = settings_of(document), {name: document["splits"][name] for name in document["summary"]["splits"]}
    tables = {BY_SPLIT: ranked}
    if len(ranked) == 1:
        (only,) = ranked.values()
        tables = {column: figure(only, f"by_{column}") or {} for column in settings.groups}
    for column, parts in tables.items():
        for label, each in parts.items():
            yield GroupRates(column, label, {name: figure(each, name) for name in settings.traits.computed})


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
    first_with: dict[str, tuple[Path, Metrics]] = {}
    first_of_track: dict[str, tuple[Path, Metrics]] = {}
    for path, document in scored:
        require_comparable(*scored[0], path, document)
        if ranked_data(document) != ranked_data(scored[0][1]):
            raise InputError(f"{scored[0][0]} and {path} end with different splits or data, so they cannot be ranked.")
        for key in "onsets", "labels":  # The very first run may have neither.
            for figures in (each for each in document["splits"].values() if key in each):
                require_comparable(*first_with.setdefault(key + figures["data"], (path, document)), path, document)
        other, others_document = first_of_track.setdefault(settings_of(document).kind, (path, document))
        if _rules_of(document) != _rules_of(others_document):
            raise InputError(
                f"{other} and {path} were judged by different rules. `rescore` both with one --competition."
            )


def _rules_of(document: Metrics) -> tuple[object, ...]:
    """Those that bear on the splits that it is ranked on."""
    rules, streams = settings_of(document).rules, settings_of(document).traits.streams
    return rules.switched_on(streams), streams and sorted(map(rules.exempts, document["summary"]["splits"]))
