"""`asr-challenge compare`: runs' stored counts and times, and the paired bootstrap over their speakers."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations, count, product
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np

from asr_scoring.interface import (
    Difference,
    InputError,
    first_few,
    group,
    holm,
    number_units,
    paired,
    paired_latency,
    rate_terms,
    settings_of,
)

from .run_folder import require_same_onsets, require_same_rates
from .scored_run import ScoredRun, Utterances

Json = dict[str, Any]

SIGNIFICANCE = 0.05
LATENCY = "latency_ms"
_LARGEST_CHANGES = 15  # In each direction.


def compare(folders: Sequence[Path]) -> Json:
    """Two runs are compared on each split and group. More are compared in pairs, on the last split as a whole."""
    if len(folders) < 2:
        raise InputError("Give two or more runs to compare.")
    letters = ("".join(each) for length in count(1) for each in product(ascii_uppercase, repeat=length))
    runs = [ScoredRun(letter, folder) for folder, letter in zip(folders, letters, strict=False)]
    pairs = [_compare_pair(a, b, in_full=len(runs) == 2) for a, b in combinations(runs, 2)]
    if len(splits := {list(pair["splits"])[-1] for pair in pairs}) > 1:
        raise InputError(f"The runs do not all end with one split: they have {first_few(sorted(splits))}.")
    _correct([ranked_split(pair)["overall"] for pair in pairs], pairs)
    for pair in pairs:
        pair["conclusion"] = _conclusion(pair)
    listed = [run.summary(list(pairs[0]["splits"])[-1], ranked_split(pairs[0])["data"]) for run in runs]
    about = {"format": 2, "runs": listed, "notes": list(dict.fromkeys(note for run in runs for note in run.notes))}
    if len(pairs) == 1:
        return {**about, **pairs[0]}
    return {**about, "conclusion": _conclusion_of_many(runs, pairs), "measures": pairs[0]["measures"], "pairs": pairs}


def ranked_split(pair: Json) -> Json:
    split: Json = list(pair["splits"].values())[-1]
    return split


def _compare_pair(a: ScoredRun, b: ScoredRun, in_full: bool) -> Json:
    """Splits are paired by their data, whatever they are called."""
    first, second = a.metrics, b.metrics
    require_same_rates(a.folder, first, b.folder, second)
    in_b = {figures["data"]: name for name, figures in second["splits"].items()}
    names = {name: in_b[figures["data"]] for name, figures in first["splits"].items() if figures["data"] in in_b}
    if not names or (first["splits"].keys() & second["splits"].keys()) - names.keys():
        raise InputError(
            f"{a.folder} ({first_few(first['splits'])}) and {b.folder} ({first_few(second['splits'])}) were scored on "
            "different data: their ids or references differ. Score both on the same manifests, with the same --limit."
        )
    for name, other in names.items():
        require_same_onsets(a.folder, first["splits"][name], b.folder, second["splits"][other])
    pair: Json = {"a": a.folder.as_posix(), "b": b.folder.as_posix(), "letters": [a.letter, b.letter]}
    pair["measures"], pair["splits"] = list(settings_of(first).traits.rates), {}
    for name in names if in_full else list(names)[-1:]:
        pair["splits"][name] = _compare_split(a, b, a.utterances(name), b.utterances(names[name]), in_full)
        pair["splits"][name]["data"] = first["splits"][name]["data"]
    if ranked_split(pair)["overall"].get(LATENCY):
        pair["measures"].append(LATENCY)
        pair["estimate"] = a.is_estimate or b.is_estimate
    return pair


def _compare_split(a: ScoredRun, b: ScoredRun, ours: Utterances, theirs: Utterances, in_full: bool) -> Json:
    settings, letters = settings_of(a.metrics), (a.letter, b.letter)
    columns = [column for column in settings.groups if column in settings_of(b.metrics).groups]
    for key in ("id", "speaker", *columns):
        if ours.column(key) != theirs.column(key):
            raise InputError(
                f"{ours.path} and {theirs.path} differ in the column {key}. Score both on the same manifests."
            )
    terms_a, terms_b = (rate_terms(each.counts, settings.averaging) for each in (ours, theirs))
    speakers = ours.column("speaker")
    units = number_units(list(zip(ours.column("id"), speakers, strict=True)))

    def figures(chosen: list[int]) -> Json:
        found = dict(zip(("cer", "wer"), paired(terms_a[chosen], terms_b[chosen], units[chosen]), strict=True))
        differences: Json = {key: _described(found[key], letters) for key in settings.traits.rates}
        return {"utterances": len(chosen), "speakers": len({speakers[row] for row in chosen} - {""}), **differences}

    compared: Json = {"overall": figures(list(range(len(speakers))))}
    timed_a, timed_b = (np.isfinite(each.latencies[:, 0]) for each in (ours, theirs))
    if timed_a.any() and (timed_a == timed_b).all():
        difference = paired_latency(ours.latencies[timed_a], theirs.latencies[timed_a], units[timed_a])
        compared["overall"][LATENCY] = _described(difference, letters)
    elif not timed_a.any() and not timed_b.any():
        if any(row.cells.get("ttlt_ms") for row in ours.rows):
            a.notes.append("Latency is not compared, since the speech onsets are not known.")
    elif not (a.lacks_times or b.lacks_times):
        a.notes.append(
            f"Latency is not compared, since {a.letter} and {b.letter} were not timed on the same utterances."
        )
    for column in columns if in_full else ():
        groups = group(ours.column(column)) if any(ours.column(column)) else {}
        compared[f"by_{column}"] = {label: figures(chosen) for label, chosen in groups.items()}
    return {**compared, "changes": _changes(ours, theirs, settings.primary, in_full)}


def _changes(ours: Utterances, theirs: Utterances, rate: str, in_full: bool) -> Json:
    """By each utterance's own rate, since the reference that counts may differ. The largest changes come first."""
    column = 0 if rate == "cer" else 2
    (errors_a, length_a), (errors_b, length_b) = (each.counts[:, column : column + 2].T for each in (ours, theirs))
    in_rate = errors_b / np.maximum(length_b, 1) - errors_a / np.maximum(length_a, 1)
    size = in_rate * np.maximum(length_a + length_b, 1)
    better, worse = ([int(n) for n in np.argsort(sign * size, kind="stable") if sign * size[n] < 0] for sign in (1, -1))
    changes: Json = {"measure": rate, "better": len(better), "worse": len(worse)}
    changes["same"] = len(size) - len(better) - len(worse)
    for name, rows in (("better", better), ("worse", worse)) if in_full else ():
        changes[f"{name}_ids"] = [ours.text(row, "id") for row in rows]
        changes[f"most_{name}"] = [
            {
                "id": ours.text(row, "id"),
                **{
                    side: {
                        "errors": float(each.counts[row, column]),
                        "length": float(each.counts[row, column + 1]),
                        "reference": each.text(row, "reference"),
                        "hypothesis": each.text(row, "hypothesis"),
                    }
                    for side, each in (("a", ours), ("b", theirs))
                },
            }
            for row in rows[:_LARGEST_CHANGES]
        ]
    return changes


def _described(difference: Difference | None, letters: Sequence[str]) -> Json | None:
    if not difference:
        return None
    return {**asdict(difference), "finding": _finding(difference.difference, difference.p, letters)}


def _finding(difference: float, p: float | None, letters: Sequence[str]) -> str:
    if not difference:
        return "No difference"
    if p is None:
        return "Too little data to say"
    return "No clear difference" if p >= SIGNIFICANCE else f"{letters[difference < 0]} is better"


def _correct(overalls: Sequence[Json], pairs: Sequence[Json]) -> None:
    """Holm's method, for each measure over all pairs. With one pair it changes nothing."""
    for key in "cer", "wer", LATENCY:
        tested = [(each[key], pair) for each, pair in zip(overalls, pairs, strict=True) if each.get(key)]
        tested = [(found, pair) for found, pair in tested if found["p"] is not None]
        for (found, pair), p in zip(tested, holm([found["p"] for found, _ in tested]), strict=True):
            found.update(uncorrected_p=found["p"], p=p, finding=_finding(found["difference"], p, pair["letters"]))


def better_in(pair: Json, key: str) -> str:
    """The better run's letter, or nothing."""
    finding: str = (ranked_split(pair)["overall"].get(key) or {}).get("finding", "")
    return finding.removesuffix(" is better") if finding.endswith(" is better") else ""


def _conclusion(pair: Json) -> str:
    split, rate, overall = list(pair["splits"])[-1], pair["measures"][0], ranked_split(pair)["overall"]
    accuracy, latency = overall[rate], overall.get(LATENCY)
    on_accuracy = f"{accuracy['finding']} in {rate.upper()} on {split} (p {p_value(accuracy['p'], '= ')})."
    if accuracy["p"] is None:
        on_accuracy = f"Too little data to say which is better on {split}: it has too few speakers or utterances."
    if not latency:
        return on_accuracy
    measure = "estimated latency" if pair["estimate"] else "latency"
    times = f"{pair['letters'][0]} {latency['a']:,.0f} ms, {pair['letters'][1]} {latency['b']:,.0f} ms"
    on_latency = f"{latency['finding']} in {measure} ({times}, p {p_value(latency['p'], '= ')})."
    if latency["p"] is None:
        on_latency = f"Too few speakers were streamed to test the {measure} ({times})."
    more_accurate, faster = better_in(pair, rate), better_in(pair, LATENCY)
    if not more_accurate or not faster:
        return f"{on_accuracy} {on_latency}"
    return (
        f"{f'{faster} is better on both' if faster == more_accurate else 'It is a trade'}. {on_accuracy} {on_latency}"
    )


def _conclusion_of_many(runs: Sequence[ScoredRun], pairs: Sequence[Json]) -> str:
    beaten = set()
    for pair in pairs:
        if len(winners := {better_in(pair, key) for key in (pair["measures"][0], LATENCY)} - {""}) == 1:
            beaten |= set(pair["letters"]) - winners
    left = [run.letter for run in runs if run.letter not in beaten]
    correction = f"The p-values are corrected for {len(pairs)} comparisons."
    if not beaten:
        return f"No run is clearly better than another without being clearly worse in some way. {correction}"
    return f"Not clearly beaten by another run: {', '.join(left) or 'none'}. {correction}"


def p_value(p: float | None, equals: str = "") -> str:
    return "n/a" if p is None else "< 0.001" if p < 0.001 else f"{equals}{p:.3g}"
