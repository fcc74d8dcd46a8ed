"""A whole run, before it is written down: its evaluations, or the reason that it has none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .documents import Cause, Record, RunFacts, SplitFigures
from .errors import Notice
from .evaluation import Evaluation
from .settings import Settings
from .strict import Strict


@dataclass
class NotScored(Exception):
    """Why there is no score. `message` is public; `detail` is not, unless `publish_detail` says so."""

    verdict: Literal["failed", "organizer_error"]
    stage: str
    message: str
    detail: str = ""
    publish_detail: bool = False
    cause: Cause | None = None  # Only if the words are those of the ingestion program's record.


class Recordings(Strict):
    """Where a local report can play each utterance from."""

    bases: list[str]  # The data folder's URLs, in the order in which to try them.
    # By split and id: its URL, its start in that file, its length, and a hexadecimal digit for each part's loudness.
    clips: dict[str, dict[str, tuple[str, float, float, str]]]


@dataclass(frozen=True)
class Result:
    """A whole run. `record` is the ingestion program's, where there was one."""

    settings: Settings
    evaluations: Sequence[Evaluation] = ()
    failure: NotScored | None = None
    notices: Sequence[Notice] = ()
    record: Record | None = None
    facts: RunFacts = field(default_factory=RunFacts)  # What the command knows of a local run.
    recordings: Recordings | None = None
    about: Mapping[str, str] = field(default_factory=dict)  # For a local report's header: Competition, Run and Data.
    earlier: Mapping[str, SplitFigures] = field(default_factory=dict)  # Of a run that is being scored again.

    @property
    def ranked(self) -> list[Evaluation]:
        """Those that give its score."""
        names = self.settings.ranked_splits([each.split.name for each in self.evaluations])
        return [each for each in self.evaluations if each.split.name in names]

    @property
    def is_estimate(self) -> bool:
        streams = (stream for each in self.evaluations for stream in each.split.streams.values())
        return self.facts.get("estimate", False) or any(stream.estimate for stream in streams)
