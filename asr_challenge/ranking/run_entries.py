"""Run folders as entries of a ranking."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, in_words
from asr_scoring.interface.reading import to_nfc
from asr_scoring.interface.results import figure, of_guessing, of_listening
from asr_scoring.interface.settings import STREAM_METRICS

from ..competition import Competition
from ..store.provenance import Provenance, read_provenance
from ..store.run import UNKNOWN_ONSETS, StoredRun, read_run, require_comparable
from .entry import BY_SPLIT, Entry, Gap, GroupRates
from .reasons import fault_of
from .receipts import notes_on_receipts


def read_runs(
    folders: Sequence[Path], notes: list[str], competition: Competition | None
) -> tuple[dict[Path, Entry], list[Entry]]:
    """Those that are ranked, and the others. Of a competition's fetched runs, only its latest phase's are ranked."""
    provenances = {folder: read_provenance(folder) for folder in folders}
    latest: dict[str, Provenance] = {}
    for each in filter(None, provenances.values()):
        if each.phase_number >= latest.get(each.competition, each).phase_number and not each.late and each.original_id:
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
    runs = [read_run(folder) for folder in kept]
    for run in runs:
        run.require_its_receipt()
    _require_same_data(runs)
    notes += notes_on_receipts(runs)
    for run in runs:
        splits, ranked = list(run.metrics["splits"]), run.metrics["summary"]["splits"]
        if competition and ranked != (wanted := competition.options_for(splits).ranked_splits(splits)):
            raise InputError(
                f"{run.folder} was scored on {in_words(ranked)}, and {competition.path} ranks on {in_words(wanted)}. "
                "`rescore` the runs with that --competition first."
            )
    if sum("latency_ms" in run.metrics["summary"]["figures"] for run in runs) > 1:
        notes += [UNKNOWN_ONSETS] if any(run.has_unknown_onsets for run in runs) else []
    counts = Counter(run.name for run in runs)
    others = map(read_run, sorted(set(folders) - set(kept)))
    return (
        {
            run.folder: entry_of(run, run.name if counts[run.name] == 1 else to_nfc(run.folder.as_posix()))
            for run in runs
        },
        [entry_of(run, run.name) for run in others],
    )


def entry_of(run: StoredRun, name: str) -> Entry:
    document, provenance = run.metrics, run.provenance
    audit, figures, kind = document["streaming_audit"], document["summary"]["figures"], run.settings.traits
    known = [key for key in (*kind.computed, "latency_ms", *STREAM_METRICS) if key in figures]
    listening, guessing = document["listening"], document["guessing"]
    entry = Entry(
        name,
        name,
        kind,
        {key: figures[key] for key in known},
        eligible=document["verdict"] == "accepted",
        intervals={key: (ends[0], ends[1]) for key in known if (ends := figures.get(f"{key}_interval"))},
        broken_rules=tuple(reason["rule"] for reason in document["reasons"] if "rule" in reason),
        disturbed=document["run"]["disturbed"],
        estimate=run.is_estimate,
        folder=run.folder,
        is_sample="sample" in document["run"],
        groups=list(_parts(run)),
        gap=Gap(audit["gap"], audit["standard_error"]) if audit else None,
        fault=fault_of(run),
        ranked_on=tuple(document["summary"]["splits"]),
        files=document["run"].get("submission", ""),
        evidence=run.evidence,
        doubts=(of_listening(listening),) if listening and listening["is_suspect"] else (),
        guessing=of_guessing(guessing) if guessing and guessing["is_suspect"] else "",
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
        phase=provenance.phase,
        is_of_the_last_phase=provenance.is_last_phase,
    )


def _parts(run: StoredRun) -> Iterator[GroupRates]:
    """The splits whose mean is its score, or else the groups of its one split."""
    settings, ranked = run.settings, {name: run.metrics["splits"][name] for name in run.metrics["summary"]["splits"]}
    tables = {BY_SPLIT: ranked}
    if len(ranked) == 1:
        (only,) = ranked.values()
        tables = {column: figure(only, f"by_{column}") or {} for column in settings.groups}
    for column, parts in tables.items():
        for label, each in parts.items():
            yield GroupRates(column, label, {name: figure(each, name) for name in settings.traits.computed})


def _require_same_data(runs: Sequence[StoredRun]) -> None:
    scored = [run for run in runs if run.metrics["splits"]]
    first_with: dict[tuple[str, str], StoredRun] = {}
    first_of_track: dict[str, StoredRun] = {}
    for run in scored:
        require_comparable(scored[0], run)
        if run.ranked_data != scored[0].ranked_data:
            raise InputError(
                f"{scored[0].folder} and {run.folder} end with different splits or data, so they cannot be ranked."
            )
        for key in "onsets", "labels":  # The very first run may have neither.
            for figures in (each for each in run.metrics["splits"].values() if key in each):
                require_comparable(first_with.setdefault((key, figures["data"]), run), run)
        other = first_of_track.setdefault(run.settings.kind, run)
        if _rules_of(run) != _rules_of(other):
            raise InputError(
                f"{other.folder} and {run.folder} were judged by different rules. "
                "`rescore` both with one --competition."
            )


def _rules_of(run: StoredRun) -> tuple[object, ...]:
    """Those that bear on the splits that it is ranked on."""
    rules, streams = run.settings.rules, run.settings.traits.streams
    return rules.switched_on(streams), streams and sorted(map(rules.exempts, run.metrics["summary"]["splits"]))
