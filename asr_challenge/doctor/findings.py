"""What the doctor has found, one line each."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from ..display import one_line

Level = Literal["ok", "note", "PROBLEM"]
Topic = Literal["Docker", "Worker", "Kernel", "Image", "GPU", "Data", "Disk", "Run"]  # In the order of printing.


class Finding(NamedTuple):
    level: Level
    topic: Topic
    text: str


class Findings:
    def __init__(self) -> None:
        self._found: list[Finding] = []

    def ok(self, topic: Topic, text: str) -> None:
        self._found.append(Finding("ok", topic, text))

    def note(self, topic: Topic, text: str) -> None:
        """Worth knowing, though submissions will run."""
        self._found.append(Finding("note", topic, text))

    def problem(self, topic: Topic, text: str) -> None:
        self._found.append(Finding("PROBLEM", topic, text))

    def __iter__(self) -> Iterator[Finding]:
        return iter(sorted(dict.fromkeys(self._found), key=lambda finding: get_args(Topic).index(finding.topic)))

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self if finding.level == "PROBLEM"]

    def __str__(self) -> str:
        lines = [f"{level:<9}{topic:<8}{one_line(text)}" for level, topic, text in self]
        count = len(self.problems)
        verdict = f"This worker is not ready: {count} problem{'s' if count > 1 else ''}."
        return "\n".join([*lines, verdict if count else "This worker is ready."])
