"""`asr-challenge compare`: runs' stored counts and times, and the paired bootstrap over their speakers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations, count, product
from pathlib import Path
from statistics import fmean
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from asr_scoring.interface.messages import InputError, first_few, in_words
from asr_scoring.interface.results import figure
from asr_scoring.interface.settings import METRICS, STREAM_METRICS
from asr_scoring.interface.statistics import (
    BETWEEN_RUNS_MS,
    Difference,
    group,
    holm,
    large_groups,
    mean_difference,
    paired,
    paired_latency,
)

from ..store.run import UNKNOWN_ONSETS, StoredRun, read_run, require_comparable
from ..store.utterances import TIMES, Utterances
from . import conclusions
from .conclusions import Json

SIGNIFICANCE = 0.05
LATENCY = "latency_ms"
OF_STREAMS = (LATENCY, *STREAM_METRICS)
_LARGEST_CHANGES = 15  # In each direction.


class Contestant(NamedTuple):
    letter: str
    run: StoredRun
    notes: list[str]
    with_texts: bool

    def utterances(self, split: str) -> Utterances:
        return self.run.utterances(split, self.with_texts)


def _contestant(letter: str, folder: Path, with_texts: bool) -> Contestant:
    run, notes = read_run(folder), []
    if not run.metrics["splits"]:
        raise InputError(f"{folder} has no scores to compare: its verdict is {run.metrics['verdict']}.")
    if run.metrics["verdict"] != "accepted":
        notes.append(f"{letter} was rejected, and so could not win.")
    if run.metrics["run"]["disturbed"]:
        notes.append(f"{letter} was disturbed by a busy machine, so its latency is not the model's own.")
    if run.has_unknown_onsets:
        notes.append(UNKNOWN_ONSETS)
    if sample := run.metrics["run"].get("sample"):
        notes.append(f"These runs had only part of the data: {sample}.")
    return Contestant(letter, run, notes, with_texts)


def read_contestants(folders: Sequence[Path], for_a_page: bool) -> list[Contestant]:
    if len(folders) < 2:
        raise InputError("Give two or more runs to compare.")
    letters = ("".join(each) for length in count(1) for each in product(ascii_uppercase, repeat=length))
    with_texts = for_a_page or len(folders) == 2
    return [_contestant(letter, folder, with_texts) for folder, letter in zip(folders, letters, strict=False)]


def compare(runs: Sequence[Contestant]) -> Json:
    """Two runs are compared on each split and group. More are compared in pairs, on their scores as a whole."""
    pairs = [_compare_pair(a, b, in_full=len(runs) == 2) for a, b in combinations(runs, 2)]
    if len(splits := {in_words(pair["ranked_on"]) for pair in pairs}) > 1:
        raise InputError(f"The runs do not all end with one split: they have {first_few(sorted(splits))}.")
    _correct(pairs)
    for pair in pairs:
        pair["conclusion"] = conclusions.of_a_pair(pair)
    ranked = {name: pairs[0]["splits"][name]["data"] for name in pairs[0]["ranked_on"]}
    listed, rate = [_listed(run, ranked) for run in runs], pairs[0]["measures"][0]
    if lacking := [run["folder"] for run in listed if run.get(rate) is None]:
        raise InputError(f"{first_few(lacking)} has no {METRICS[rate].in_words}. `rescore` all with one --competition.")
    about = {"format": 3, "runs": listed, "notes": list(dict.fromkeys(note for run in runs for note in run.notes))}
    if len(pairs) == 1:
        return {**about, **pairs[0]}
    best = min(listed, key=lambda run: METRICS[rate].loss(run[rate]))
    conclusion = f"{conclusions.the_best(best, rate, pairs)} {conclusions.of_many([run.letter for run in runs], pairs)}"
    return {**about, "best": best["letter"], "conclusion": conclusion, "measures": pairs[0]["measures"], "pairs": pairs}


def _listed(contestant: Contestant, ranked: dict[str, str]) -> Json:
    """`ranked` has the digest of each split that the comparison is on."""
    run = contestant.run
    splits = [figures for figures in run.metrics["splits"].values() if figures["data"] in ranked.values()]
    values = {key: [figure(figures, key) for figures in splits] for key in (*run.settings.traits.computed, *OF_STREAMS)}
    stored: Mapping[str, Any] = splits[0] if len(splits) == 1 else run.metrics["summary"]["figures"]
    return {
        "letter": contestant.letter,
        "folder": run.folder.as_posix(),
        "split": in_words(list(ranked)),
        "estimate": run.is_estimate,
        "variables": run.metrics["run"].get("variables", {}),
        **{key: None if None in each else fmean(each) for key, each in values.items()},
        "intervals": {key: stored.get(f"{key}_interval") for key in values},
    }


def _compare_pair(a: Contestant, b: Contestant, in_full: bool) -> Json:
    """Splits are paired by their data, whatever they are called."""
    first, second = a.run.metrics, b.run.metrics
    require_comparable(a.run, b.run)
    in_b = {figures["data"]: name for name, figures in second["splits"].items()}
    names = {name: in_b[figures["data"]] for name, figures in first["splits"].items() if figures["data"] in in_b}
    if not names or (first["splits"].keys() & second["splits"].keys()) - names.keys():
        raise InputError(
            f"{a.run.folder} ({first_few(first['splits'])}) and {b.run.folder} ({first_few(second['splits'])}) were "
            "scored on different data: their ids or references differ. Score both on the same manifests, with the same "
            "--limit."
        )
    pair: Json = {"a": a.run.folder.as_posix(), "b": b.run.folder.as_posix(), "letters": [a.letter, b.letter]}
    measures = [name for name in a.run.settings.traits.rates if name in b.run.settings.traits.computed]
    ranked = a.run.settings.ranked_splits(list(names))
    ranked_in_b = b.run.settings.ranked_splits(list(names.values()))
    if {names[name] for name in ranked} != set(ranked_in_b):
        raise InputError(
            f"{a.run.folder} was scored on {in_words(ranked)}, and {b.run.folder} on {in_words(ranked_in_b)}. "
            "`rescore` both with one --competition."
        )
    pair |= {"measures": measures or ["cer"], "ranked_on": ranked, "splits": {}}
    differences = {}
    for name in names if in_full else ranked:
        pair["splits"][name], differences[name] = _compare_split(a, b, name, names[name], pair["measures"], in_full)
        pair["splits"][name]["data"] = first["splits"][name]["data"]
    pair["overall"] = pair["splits"][ranked[0]]["overall"] if len(ranked) == 1 else {}
    for key in (*pair["measures"], *OF_STREAMS) if len(ranked) > 1 else ():
        if len(parts := [found for name in ranked if (found := differences[name].get(key))]) == len(ranked):
            pair["overall"][key] = _described(key, mean_difference(parts), pair["letters"])
    if not pair["overall"].get(pair["measures"][0]):
        metric = METRICS[pair["measures"][0]]
        raise InputError(f"{a.run.folder} has no {metric.in_words}. For that its manifest needs {metric.needs}.")
    pair["measures"] += [key for key in OF_STREAMS if pair["overall"].get(key)]
    pair["latency"] = a.run.settings.traits.latency  # The one that the conclusion is about.
    pair["estimate"] = a.run.is_estimate or b.run.is_estimate
    return pair


def _compare_split(
    a: Contestant, b: Contestant, name: str, name_in_b: str, measures: list[str], in_full: bool
) -> tuple[Json, dict[str, Difference | None]]:
    """Also returns the differences on the split as a whole."""
    ours, theirs = a.utterances(name), b.utterances(name_in_b)
    settings, letters = a.run.settings.of_split(name), (a.letter, b.letter)
    columns = [column for column in settings.groups if column in b.run.settings.groups]
    for key in ("id", "speaker", *columns):
        if ours.column(key) != theirs.column(key):
            raise InputError(
                f"{ours.path} and {theirs.path} differ in the column {key}. Score both on the same manifests."
            )
    speakers, units = ours.column("speaker"), ours.units
    needs_groups = columns and any(METRICS[key].for_each_group for key in measures)
    large = large_groups(ours.column(columns[0]), speakers) if needs_groups else []
    terms_a, terms_b = (
        {key: METRICS[key].terms(each.counts(METRICS[key].counts), settings.averaging, large) for key in measures}
        for each in (ours, theirs)
    )

    def differences(chosen: list[int], keys: list[str]) -> dict[str, Difference | None]:
        in_a, in_b = ([terms[key].of(chosen) for key in keys] for terms in (terms_a, terms_b))
        return dict(zip(keys, paired(in_a, in_b, units[chosen]), strict=True))

    def figures(their_speakers: list[str], found: dict[str, Difference | None]) -> Json:
        described = {key: _described(key, each, letters) for key, each in found.items()}
        return {"utterances": len(their_speakers), "speakers": len(set(their_speakers) - {""}), **described}

    overall = dict(zip(measures, paired([*terms_a.values()], [*terms_b.values()], units), strict=True))
    timed_a, timed_b = (np.isfinite(each.latencies[:, 0]) for each in (ours, theirs))
    sides = (a, name, ours), (b, name_in_b, theirs)
    too_old = [
        each.letter
        for each, split, read in sides
        if LATENCY in each.run.metrics["splits"][split] and TIMES[0] not in read.columns
    ]
    if too_old:
        for letter in too_old:
            a.notes.append(f"To test {letter}'s latency, which an earlier version stored, `rescore` it first.")
    elif timed_a.any() and (timed_a == timed_b).all():
        overall[LATENCY] = paired_latency(ours.latencies[timed_a], theirs.latencies[timed_a], units[timed_a])
    elif not timed_a.any() and not timed_b.any():
        if np.isfinite(ours.numbers("ttlt_ms")).any():
            a.notes.append("Latency is not compared, since the speech onsets are not known.")
    else:
        a.notes.append(
            f"Latency is not compared, since {a.letter} and {b.letter} were not timed on the same utterances."
        )
    overall |= _of_the_streams(ours, theirs)
    if a.run.metrics["splits"][name].get("word_times") != b.run.metrics["splits"][name_in_b].get("word_times"):
        overall.pop("word_latency_ms", None)
        a.notes.append(f"Word latency is not compared, since {a.letter} and {b.letter} had different word times.")
    compared: Json = {"overall": figures(speakers, overall)}
    within_groups = [key for key in measures if not METRICS[key].for_each_group]
    for column in columns if in_full else ():
        groups = group(ours.column(column)) if any(ours.column(column)) else {}
        compared[f"by_{column}"] = {
            label: figures([speakers[row] for row in rows], differences(rows, within_groups))
            for label, rows in groups.items()
        }
    return {**compared, "changes": _changes(ours, theirs, measures[0], in_full)}, overall


def _of_the_streams(ours: Utterances, theirs: Utterances) -> dict[str, Difference | None]:
    """The metrics that both runs have, on the same streamed utterances."""
    found: dict[str, Difference | None] = {}
    for name in STREAM_METRICS:
        metric = METRICS[name]
        in_a, in_b = (np.isfinite(each.numbers(metric.counts[0])) for each in (ours, theirs))
        if in_a.any() and (in_a == in_b).all():
            counts = ({key: each.numbers(key)[in_a] for key in metric.counts} for each in (ours, theirs))
            terms_a, terms_b = ([metric.terms(each, "pooled", [])] for each in counts)
            units = ours.units[in_a]
            (found[name],) = paired(terms_a, terms_b, units, between_runs=BETWEEN_RUNS_MS * (metric.unit == "ms"))
    return found


def _changes(ours: Utterances, theirs: Utterances, rate: str, in_full: bool) -> Json:
    """By each utterance's own rate, since the reference that counts may differ. The largest changes come first."""
    metric = METRICS[rate]
    counted, out_of = metric.counts
    in_a, in_b = ours.counts(metric.counts), theirs.counts(metric.counts)
    length_a, length_b = in_a[out_of], in_b[out_of]
    in_rate = metric.loss(1) * (in_b[counted] / np.maximum(length_b, 1) - in_a[counted] / np.maximum(length_a, 1))
    size = in_rate * np.maximum(length_a + length_b, 1)
    better, worse = np.flatnonzero(size < 0), np.flatnonzero(size > 0)
    changes: Json = {"measure": rate, "better": len(better), "worse": len(worse)}
    changes["same"] = len(size) - len(better) - len(worse)
    for name, rows in (("better", better), ("worse", worse)) if in_full else ():
        rows = rows[np.argsort(-abs(size[rows]), kind="stable")]
        changes[f"{name}_ids"] = [ours.column("id")[row] for row in rows]
        changes[f"most_{name}"] = [
            {
                "id": ours.column("id")[row],
                **{
                    side: {
                        "errors": float(counts[counted][row]),
                        "length": float(counts[out_of][row]),
                        "reference": each.column("reference")[row],
                        "hypothesis": each.column("hypothesis")[row],
                    }
                    for side, each, counts in (("a", ours, in_a), ("b", theirs, in_b))
                },
            }
            for row in rows[:_LARGEST_CHANGES]
        ]
    return changes


def _described(key: str, difference: Difference | None, letters: Sequence[str]) -> Json | None:
    return {**asdict(difference), **_finding(key, difference.difference, difference.p, letters)} if difference else None


def _finding(key: str, difference: float, p: float | None, letters: Sequence[str]) -> Json:
    """`better` is a run's letter, or None."""
    if not difference:
        return {"finding": "No difference", "better": None}
    if p is None or p >= SIGNIFICANCE:
        return {"finding": "Too little data to say" if p is None else "No clear difference", "better": None}
    better = letters[(METRICS[key].loss(difference) if key in METRICS else difference) < 0]
    return {"finding": f"{better} is better", "better": better}


def _correct(pairs: Sequence[Json]) -> None:
    """Holm's method, for each measure over all pairs. With one pair it changes nothing."""
    for key in (*METRICS, LATENCY):
        tested = [(found, pair) for pair in pairs if (found := pair["overall"].get(key)) and found["p"] is not None]
        for (found, pair), p in zip(tested, holm([found["p"] for found, _ in tested]), strict=True):
            found.update(uncorrected_p=found["p"], p=p, **_finding(key, found["difference"], p, pair["letters"]))
