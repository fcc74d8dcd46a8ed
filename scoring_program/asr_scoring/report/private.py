"""All that quotes test text or names a speaker: two CSV files, and what report.html adds, which is bounded in size."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from ..evaluation import Evaluation, Scored
from ..measures import latency
from ..measures.accuracy import Counts
from ..measures.intervals import rates
from ..measures.rules import Streamed
from ..reading.partials import Stream
from . import breakdowns
from .spreadsheets import write_table

MAX_WORST = 50
MAX_ALIGNED_WORDS = 250
MAX_CONFUSIONS = 25
MAX_SPEAKERS = 1000
MAX_MISMATCHES = 200
MAX_TIMELINES = 200
MAX_TIMELINE_EVENTS = 24


class Word(NamedTuple):
    """`kind` is "both", or "said" or "heard" for a word on one side only."""

    kind: str
    text: str


class Mark(NamedTuple):
    """A change of the visible text, in seconds from the start of the audio."""

    time: float
    text: str
    kind: str


@dataclass(frozen=True)
class Timeline:
    row: Streamed
    marks: list[Mark]
    left_out: int
    audio_end: float
    end: float


def align(said: str, heard: str) -> Iterator[Word]:
    """Between two matches, all that was said comes before all that was heard, so that each reads as a phrase."""
    reference, hypothesis = said.split(), heard.split()
    i = j = 0
    for block in Levenshtein.editops(reference, hypothesis).as_matching_blocks():
        yield from (Word("said", word) for word in reference[i : block.a])
        yield from (Word("heard", word) for word in hypothesis[j : block.b])
        i, j = block.a + block.size, block.b + block.size
        yield from (Word("both", word) for word in reference[block.a : i])


def private_figures(evaluation: Evaluation) -> dict[str, Any]:
    wrong = [row for row in evaluation.rows if row.comparison.counts.char_errors]
    worst = heapq.nlargest(MAX_WORST, wrong, key=lambda row: row.comparison.counts.char_errors)
    mismatches = [row for row in evaluation.streamed if not row.consistent]
    speakers = _speakers(evaluation)
    return {
        "groups": {
            column: {label: breakdowns.figures(evaluation, rows) for label, rows in found.items()}
            for column, found in breakdowns.by_columns(evaluation).items()
        },
        "speakers": speakers[:MAX_SPEAKERS],
        "speaker_count": len(speakers),
        "worst": [(row, _shown_alignment(row)) for row in worst],
        "confusions": evaluation.confusions().most_common(MAX_CONFUSIONS),
        "mismatches": mismatches[:MAX_MISMATCHES],
        "mismatch_count": len(mismatches),
        "timelines": [_timeline(row, row.stream) for row in evaluation.streamed[:MAX_TIMELINES] if row.stream],
    }


def _shown_alignment(row: Scored) -> list[Word]:
    return list(islice(align(row.comparison.reference, row.comparison.hypothesis), MAX_ALIGNED_WORDS + 1))


def _speakers(evaluation: Evaluation) -> list[dict[str, Any]]:
    speakers: list[dict[str, Any]] = []
    for speaker, rows in breakdowns.by_speaker(evaluation).items():
        cer, wer = rates(evaluation.terms[rows])
        labels = evaluation.rows[rows[0]].utterance.groups
        speakers.append({"speaker": speaker, "groups": labels, "utterances": len(rows), "cer": cer, "wer": wer})
    return sorted(speakers, key=lambda figures: -(figures["cer"] or 0))


def _timeline(row: Streamed, stream: Stream) -> Timeline:
    marks, shown = [], ""
    for event in latency.changes(stream):
        if event is not stream.events[-1]:
            marks.append(
                Mark(event.time - stream.start, event.text, "revises" if latency.revises(shown, event.text) else "adds")
            )
        shown = event.text
    final = Mark(stream.events[-1].time - stream.start, stream.final, "final")
    audio_end = stream.audio_end - stream.start
    # The first changes decide TTFT-stable, so they are all kept; the later ones are thinned evenly.
    half = MAX_TIMELINE_EVENTS // 2
    kept = marks[:half] + marks[half :: len(marks[half:]) // (half + 1) + 1]
    return Timeline(
        row, [*kept, final], len(marks) - len(kept), audio_end, max(audio_end, final.time, row.speech_start, 0.1)
    )


def write_mismatches(evaluation: Evaluation, out: Path) -> None:
    rows = [
        (row.id, *("(absent)" if text is None else text for text in (row.pass1, row.pass2)))
        for row in evaluation.streamed
        if not row.consistent
    ]
    if rows:
        write_table(out / f"{evaluation.split.name}.mismatches.csv", ("id", "pass1", "pass2"), rows)


def write_utterances(evaluation: Evaluation, out: Path) -> None:
    header = ("id", *Counts._fields, "speaker", *evaluation.settings.groups, "reference", "hypothesis")
    rows = (
        (utterance.id, *compared.counts, utterance.speaker, *utterance.groups, compared.reference, compared.hypothesis)
        for utterance, _, _, compared in evaluation.rows
    )
    write_table(out / f"{evaluation.split.name}.utterances.csv", header, rows)
