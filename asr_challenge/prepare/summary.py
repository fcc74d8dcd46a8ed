"""What was prepared, for the terminal and the page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from asr_scoring.interface.messages import InputError, first_few, number
from asr_scoring.interface.reading import label_key
from asr_scoring.interface.statistics import group

from ..data.onsets.subset import SIZE, Subset
from ..display import one_line, plain, print_table
from .clips import Clip
from .corpora.entries import Dropped

_NO_LABEL = "(none)"


class Part(NamedTuple):
    """A split, or one group within it."""

    name: str
    utterances: int
    hours: float
    speakers: int
    streamed: int


@dataclass(frozen=True)
class PreparedSplit:
    name: str
    clips: list[Clip]
    subset: Subset
    is_from_the_corpus: bool = True  # Otherwise the folder had it already.

    @property
    def whole(self) -> Part:
        return self._part(self.name, self.clips)

    def by(self, column: str) -> list[Part]:
        rows = group(clip.entry.columns.get(column, "").strip() or _NO_LABEL for clip in self.clips)
        return [self._part(label, [self.clips[row] for row in rows[label]]) for label in sorted(rows)]

    @property
    def streamed(self) -> list[Clip]:
        return [clip for clip in self.clips if clip.entry.id in self.subset.onsets]

    @property
    def speakers_not_streamed(self) -> list[str]:
        speakers = {clip.entry.speaker for clip in self.clips} - {clip.entry.speaker for clip in self.streamed}
        return sorted(speakers - {""})

    def left_out(self, groups: Sequence[str]) -> list[str]:
        """A sentence for each kind of speaker or group that has no clip in the streaming subset."""
        sentences = []
        if failures := Counter(self.subset.failures.values()).most_common():
            causes = "; ".join(f"{count:,} where {cause}" for cause, count in failures)
            sentences.append(f"{self.name}: of the clips that were tried, these got no onset: {causes}.")
        if not self.subset.onsets:
            return sentences
        untrusted = [speaker for speaker in self.subset.without_onsets if speaker]
        if untrusted:
            sentences.append(f"{self.name}: no onset could be trusted for the speakers {first_few(untrusted)}.")
        if others := [speaker for speaker in self.speakers_not_streamed if speaker not in untrusted]:
            why = f", since it has {SIZE} places" if len(self.subset.onsets) == SIZE else ""
            sentences.append(f"{self.name}: the streaming subset leaves out the speakers {first_few(others)}{why}.")
        for column in groups:
            if labels := [part.name for part in self.by(column) if not part.streamed]:
                sentences.append(f"{self.name}: the streaming subset has no clip with {column} {first_few(labels)}.")
        return sentences

    def _part(self, name: str, clips: Sequence[Clip]) -> Part:
        speakers = {clip.entry.speaker for clip in clips} - {""}
        streamed = sum(clip.entry.id in self.subset.onsets for clip in clips)
        return Part(name, len(clips), sum(clip.seconds for clip in clips) / 3600, len(speakers), streamed)


@dataclass
class Summary:
    layout: str
    groups: list[str]
    dropped: list[Dropped]
    notes: list[str]
    splits: list[PreparedSplit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Each must be mended before the data can be used.

    @property
    def reasons(self) -> list[tuple[str, int]]:
        return Counter(row.reason for row in self.dropped).most_common()

    def balance(self, column: str) -> list[tuple[str, list[Part | None]]]:
        """Each label of a group column, with its part of each split."""
        parts = [{label_key(part.name): part for part in split.by(column)} for split in self.splits]
        labels = {key: part.name for each in parts for key, part in each.items()}
        return [(labels[key], [each.get(key) for each in parts]) for key in sorted(labels)]

    def missing_groups(self) -> list[str]:
        notes = []
        for column in self.groups:
            labels = {
                split.name: {label_key(part.name): part.name for part in split.by(column)} for split in self.splits
            }
            known = {key: label for each in labels.values() for key, label in each.items() if label != _NO_LABEL}
            for name, own in labels.items():
                if lacking := [label for key, label in known.items() if key not in own]:
                    notes.append(
                        f"{name} has no utterance with {column} {first_few(lacking)}, which another split has."
                    )
        return notes

    def require_some(self, usable: Sequence[object]) -> None:
        if not usable:
            reasons = describe_dropped(self) if self.dropped else ["It lists none."]
            raise InputError("\n".join([f"The corpus, read as {self.layout}, has no utterance to use.", *reasons]))

    def examples(self, count: int) -> list[Dropped]:
        """The first few for each reason."""
        found = defaultdict(list)
        for row in self.dropped:
            found[row.reason].append(row)
        return [row for rows in found.values() for row in rows[:count]]


def describe_dropped(summary: Summary) -> list[str]:
    lines = [f"Dropped: {', '.join(f'{count:,} with {reason}' for reason, count in summary.reasons)}."]
    for row in summary.examples(3):
        name = f" ({row.id})" if row.id else ""
        lines.append(one_line(f"- {row.where}{name}: {row.reason}. {row.detail}".strip()))
    return lines


def print_summary(summary: Summary) -> None:
    rows = [
        (part.name, f"{part.utterances:,}", number(part.hours), part.speakers or "unknown", part.streamed)
        for part in (split.whole for split in summary.splits)
    ]
    print_table(["Split", "Utterances", "Hours", "Speakers", "Streamed"], rows)
    if summary.dropped:
        print("\n".join(describe_dropped(summary)))
    for note in summary.notes:
        print(one_line(f"Note: {note}"))
    for problem in summary.problems:
        print(plain(f"Problem: {problem}"))
