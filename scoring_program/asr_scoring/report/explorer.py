"""The data behind report.html's list of utterances, which explorer.js reads.

A row is [id, speaker, the four counts, reference, hypothesis, edits, note, written reference, written hypothesis].
- `hypothesis` is null if it equals the reference.
- A written text is null if it equals the normalized one.
- `edits` is such as "r0d3i5": a word replaced, deleted or inserted, each with its place in the reference.
- `note` has a letter for each thing that the counts need said about them. See `_note`.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ..evaluation import Evaluation, Scored
from ..measures import latency
from ..measures.accuracy import Edit, word_edits
from ..measures.groups import NO_LABEL, Groups
from ..measures.rules import RULES, Streamed
from ..measures.words import Words
from ..reading.partials import Stream
from ..result import Result
from . import breakdowns
from .pages import clip, packed_for_a_page

MAX_MARKS = 60  # Changes of one utterance's partials.
MAX_PARTIAL_LENGTH = 90
RULE_FAULTS = {rule.name: rule.fault for rule in RULES if rule.fault}


class Listed(NamedTuple):
    """One split."""

    data: dict[str, Any]
    confusions: Counter[tuple[str, str]]  # How often each word that was said was heard as each other word.


def pack(result: Result, splits: Mapping[str, Listed], estimate: bool) -> str:
    data = {
        "splits": [each.data for each in reversed(list(splits.values()))],
        "columns": result.settings.groups,
        "no_label": NO_LABEL,
        "rate": result.settings.traits.error_rate,
        "faults": RULE_FAULTS,
        "estimate": estimate,
        "bases": result.recordings.bases if result.recordings else [],
    }
    # Waveforms take room, and after a model's run nobody notices the time that it takes to win that back.
    return packed_for_a_page(data, tightly=bool(result.recordings))


def list_utterances(evaluation: Evaluation, result: Result, offenders: Mapping[str, Collection[str]]) -> Listed:
    name, rows, streams = evaluation.split.name, [], {}
    confusions: list[tuple[str, str]] = []
    streamed = {row.id: row for row in evaluation.streamed}
    for number, row in enumerate(evaluation.rows):
        utterance, compared = row.utterance, row.comparison
        said, heard = compared.reference, compared.hypothesis
        differences = (None, "") if heard == said else (heard, _encoded(compared.edits))
        if replaced := [edit for edit in compared.edits if edit[0] == "replace"]:
            words_said, words_heard = said.split(), heard.split()
            confusions += [(words_said[i], words_heard[j]) for _, i, j in replaced]
        raw = evaluation.split.hypotheses.get(utterance.id)
        written = (None if utterance.text == said else utterance.text, None if raw == heard else raw)
        rows.append((utterance.id, utterance.speaker, *compared.counts, said, *differences, _note(row), *written))
        if utterance.id in streamed:
            faults = [rule for rule, ids in offenders.items() if utterance.id in ids]
            streams[number] = _stream(streamed[utterance.id], faults)
    clips = result.recordings.clips.get(name, {}) if result.recordings else {}
    audio = [clips.get(row.utterance.id) for row in evaluation.rows] if clips else []
    groups = [_labels(found, len(rows)) for found in breakdowns.by_columns(evaluation).values()]
    shown_name = name.encode("utf-8", "replace").decode()  # It comes from a file's name, which need not be UTF-8.
    data = {"name": shown_name, "language": evaluation.settings.language, "rows": rows, "groups": groups}
    return Listed({**data, "streams": streams, "audio": audio}, Counter(confusions))


def _encoded(edits: Sequence[Edit]) -> str:
    return "".join([f"{kind[0]}{i}" for kind, i, _ in edits])


def _note(row: Scored) -> str:
    """The prediction is missing; the references tie, or that with or without disfluencies counts; errors are capped."""
    compared, note = row.comparison, "m" if row.hypothesis is None else ""
    if row.references[0] != row.references[1]:
        is_tied = compared.tied or any(count % 1 for count in compared.counts)
        note += "t" if is_tied else "w" if compared.with_disfluency else "o"
    return note + "c" if len(compared.edits) > compared.counts.word_errors and not compared.tied else note


def _labels(groups: Groups, size: int) -> dict[str, Any]:
    label_of = [0] * size
    for number, rows in enumerate(groups.values()):
        for row in rows:
            label_of[row] = number
    return {"labels": list(groups) or [NO_LABEL], "of": label_of}


def _stream(row: Streamed, faults: list[str]) -> dict[str, Any]:
    """Latencies are in milliseconds, and the other times in seconds from the start of the audio."""
    shown: dict[str, Any] = {
        "faults": faults,
        "onset": row.speech_start,
        "marks": [],
        "words": _words(row.words) if row.words else [],
        "ttft_stable": None,
        "ttlt": None,
    }
    if not row.consistent:
        shown["passes"] = row.pass1, row.pass2
        if row.pass1 and row.pass2:
            shown["difference"] = {
                "reference": row.pass1,
                "hypothesis": row.pass2,
                "edits": _encoded(word_edits(row.pass1.split(), row.pass2.split())),
            }
    if row.stream and row.latency:
        for key in "ttft_stable", "ttlt":
            seconds, parts = getattr(row.latency, key), getattr(row.latency, f"{key}_parts")
            shown[key] = None if seconds is None else round(1000 * seconds, 1)
            shown[f"{key}_parts"] = [round(1000 * part, 1) for part in parts] if parts else None
        shown["marks"], shown["left_out"] = _marks(row.stream)
        shown["audio_end"] = round(row.stream.audio_end - row.stream.start, 3)
    return shown


def _words(words: Words) -> list[tuple[str, float, float, int | None]]:
    """Each word that was spoken, with its start, its end and its delay."""
    ends_before = [0.0, *(word.end for word in words.spoken)]  # Words that are spread evenly share one start.
    return [
        (
            word.text,
            round(max(word.start, before), 2),
            round(word.end, 2),
            None if delay is None else round(1000 * delay),
        )
        for word, before, delay in zip(words.spoken, ends_before, words.delays, strict=False)
    ]


def _marks(stream: Stream) -> tuple[list[tuple[float, str, str]], int]:
    """Each change of the visible text, and how many are left out."""
    marks, shown = [], ""
    for event in latency.changes(stream):
        if event is not stream.events[-1]:
            marks.append((event, "revises" if latency.revises(shown, event.text) else "adds"))
        shown = event.text
    # The first changes decide TTFT-stable, so they are all kept; the later ones are thinned evenly.
    half = MAX_MARKS // 2
    kept = marks[:half] + marks[half :: len(marks[half:]) // (half + 1) + 1]
    listed = [
        (round(event.time - stream.start, 3), _both_ends(event.text), kind)
        for event, kind in [*kept, (stream.events[-1], "final")]
    ]
    return listed, len(marks) - len(kept)


def _both_ends(text: str) -> str:
    """The first word decides latency, and the last words are what changed."""
    start = MAX_PARTIAL_LENGTH // 3
    return text[:start] + clip(text[start:], MAX_PARTIAL_LENGTH - start, keep_end=True)
