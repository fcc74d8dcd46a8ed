"""How often `rank` doubts honest entries, and how often unearned ones. Each is scored as a real run is."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from asr_challenge.ranking.copies import mark_copies
from asr_challenge.ranking.entry import Entry
from asr_challenge.ranking.holds import with_doubts
from asr_challenge.ranking.run_entries import entry_of
from asr_challenge.store.run import StoredRun
from asr_scoring import Settings
from asr_scoring.evaluation import evaluate
from asr_scoring.report.metrics import metrics
from asr_scoring.report.rank_evidence import evidence_of
from asr_scoring.result import Result
from simulated_systems import Clip, Honest, System, make_clips, transcripts_of, unearned_systems

COMPETITIONS, TEAMS = 60, 10
CLIPS, STREAMED = 200, 100  # In each of two splits.
HONEST = "Honest"


def entry_for(name: str, system: System, splits: Mapping[str, list[Clip]], settings: Settings, order: int = 0) -> Entry:
    scored = [evaluate(transcripts_of(split, clips, system, STREAMED), settings) for split, clips in splits.items()]
    result = Result(settings, scored)
    entry = entry_of(StoredRun(Path("simulated", name), metrics(result)), name)
    return replace(entry, evidence=evidence_of(result), order=order)


def competition(seed: int, teams: int = TEAMS) -> list[Entry]:
    """In every other one, the speech is slow and disfluent."""
    chance, settings = random.Random(seed), Settings(language="en")
    splits = {name: make_clips(chance, CLIPS, is_disfluent=bool(seed % 2)) for name in ("test1", "test2")}
    *honest, own = (
        Honest(chance.random(), chance.uniform(0.025, 0.94), chance.uniform(0.1, 0.8)) for _ in range(teams + 1)
    )
    systems: dict[str, System] = {f"{HONEST} {number}": each for number, each in enumerate(honest)}
    systems |= unearned_systems(own, honest[0], chance)
    entries = [entry_for(name, each, splits, settings, order) for order, (name, each) in enumerate(systems.items())]
    earned = entries[:teams]
    fields = [earned, *([*earned, entry] for entry in entries[teams:])]
    judged = [[with_doubts(entry, field) for entry in mark_copies(field, [])] for field in fields]
    return judged[0] + [field[-1] for field in judged[1:]]


def main() -> None:
    entries = [entry for seed in range(COMPETITIONS) for entry in competition(seed)]
    kinds = [HONEST if entry.system.startswith(HONEST) else entry.system for entry in entries]
    doubted = Counter(kind for kind, entry in zip(kinds, entries, strict=True) if entry.doubts or entry.guessing)
    for kind, count in Counter(kinds).items():
        cers = [entry.figures["cer"] for each, entry in zip(kinds, entries, strict=True) if each == kind]
        held = f"{doubted[kind]} of {count} held ({doubted[kind] / count:.1%})"
        print(f"{kind}, CER {min(cers):.0f} to {max(cers):.0f}: {held}")


if __name__ == "__main__":
    main()
