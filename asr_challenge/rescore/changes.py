"""Each verdict, rank and score that a rescoring changed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from asr_scoring.interface.results import Metrics, write_table
from asr_scoring.interface.settings import STREAM_METRICS

from ..display import print_table
from ..ranking.entry import DECIMALS, Entry
from ..ranking.frontier import in_order_of_rank
from ..ranking.run_entries import entry_of
from ..ranking.winners import why_left_out
from ..store.run import StoredRun
from .sources import Source


class Standing(NamedTuple):
    verdict: str
    broken_rules: str
    rank: int | None  # Among the runs of its track and phase that compete.
    winner: bool
    figures: dict[str, float]

    def cells(self, keys: Sequence[str]) -> list[object]:
        return [self.verdict, self.broken_rules, self.rank, int(self.winner), *map(self.figures.get, keys)]

    @property
    def shown(self) -> tuple[str, str]:
        rules = f" ({self.broken_rules})" if self.broken_rules else ""
        return self.verdict + rules, f"{self.rank or 'none'}{', winner' if self.winner else ''}"


class Change(NamedTuple):
    run: str
    before: Standing
    after: Standing


def changes_of(runs: Sequence[Source], rescored: Mapping[str, Metrics]) -> list[Change]:
    """Only runs that had been scored before can have changed, but all take part in the new ranks."""
    before = _standings(runs, {run.name: run.earlier for run in runs if run.earlier and run.name in rescored})
    after = _standings(runs, rescored)
    for name, old in before.items():
        for key in set(STREAM_METRICS) - old.figures.keys():  # An earlier release did not compute it.
            after[name].figures.pop(key, None)
    return [Change(name, old, after[name]) for name, old in before.items() if old != after[name]]


def _standings(runs: Sequence[Source], documents: Mapping[str, Metrics]) -> dict[str, Standing]:
    entries: dict[str, Entry] = {}
    rivals = defaultdict(list)
    for run in (run for run in runs if run.name in documents):
        document = documents[run.name]
        entries[run.name] = entry = entry_of(StoredRun(run.folder, document), run.name)
        if not why_left_out(entry):
            rivals[entry.kind, tuple(document["splits"])].append(entry)
    places = {place.entry.system: place for group in rivals.values() for place in in_order_of_rank(group)}
    standings = {}
    for name, entry in entries.items():
        place = places.get(name)
        standings[name] = Standing(
            documents[name]["verdict"],
            ", ".join(dict.fromkeys(entry.broken_rules)),
            place.rank if place else None,
            bool(place and place.winner),
            {key: round(value, DECIMALS) for key, value in entry.figures.items()},
        )
    return standings


def write_changes(changes: Sequence[Change], path: Path) -> None:
    found = (key for each in changes for key in each.before.figures | each.after.figures)
    keys = list(dict.fromkeys(("cer", "wer", "latency_ms", *found)))
    names = ("verdict", "broken_rules", "rank", "winner", *keys)
    header = ["run", *(f"{name}_{when}" for name in names for when in ("before", "after"))]
    rows = (
        [each.run, *chain.from_iterable(zip(each.before.cells(keys), each.after.cells(keys), strict=True))]
        for each in changes
    )
    write_table(path, header, rows)


def print_changes(changes: Sequence[Change]) -> None:
    rows = [
        (
            each.run,
            *(
                old if old == new else f"{old} -> {new}"
                for old, new in zip(each.before.shown, each.after.shown, strict=True)
            ),
        )
        for each in changes
        if each.before.shown != each.after.shown
    ]
    if rows:
        print_table(["Run", "Verdict", "Rank"], rows, left=(0, 1, 2))
    verdicts = sum(each.before.verdict != each.after.verdict for each in changes)
    ranks = sum(each.before.rank != each.after.rank for each in changes)
    scores = sum(each.before.figures != each.after.figures for each in changes)
    print(f"Runs with a new verdict: {verdicts:,}; with a new rank: {ranks:,}; with new scores: {scores:,}.")
