"""A whole run, before it is written down: its evaluations, or the reason that it has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .documents import Record
from .errors import Notice
from .evaluation import Evaluation
from .settings import Settings


@dataclass
class NotScored(Exception):
    """Why there is no score. `message` is public; `detail` is not, unless `publish_detail` says so."""

    verdict: Literal["failed", "organizer_error"]
    stage: str
    message: str
    detail: str = ""
    publish_detail: bool = False


@dataclass(frozen=True)
class Result:
    """A whole run. `record` is the ingestion program's, where there was one."""

    settings: Settings
    evaluations: Sequence[Evaluation] = ()
    failure: NotScored | None = None
    notices: Sequence[Notice] = ()
    record: Record | None = None
