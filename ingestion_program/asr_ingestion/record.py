"""ingestion.json: how a run ended. The scoring program has the same types in documents.py, and a test compares them."""

from typing import Literal, NotRequired, TypedDict

RECORD = "ingestion.json"
# Why a run or an utterance failed. After test audio the public page has a sentence for this, and no recorded text.
Cause = Literal[
    "exception", "not_text", "memory", "crashed", "hung", "protocol", "flooded", "time_limit", "leftovers", "too_large",
    "ended", "data", "busy", "worker",
    "AssertionError", "AttributeError", "ImportError", "IndexError", "KeyError", "OSError", "RuntimeError", "TypeError",
    "ValueError", "ZeroDivisionError",
]  # fmt: skip


class RecordedNotice(TypedDict):
    message: str
    detail: NotRequired[str]


class RecordedFailure(TypedDict):
    stage: str
    message: str
    detail: str
    publish_detail: bool
    cause: NotRequired[Cause]


class RecordedMachine(TypedDict):
    processor: str
    cpus: int
    memory_gb: float
    gpus: int
    system: str


class RecordedModel(TypedDict):
    threads: int
    memory_mb: float
    load_s: float


class RecordedSplit(TypedDict):
    compute_s: float
    audio_s: float
    failed: int
    first_cause: NotRequired[Cause]
    notices: list[RecordedNotice]


class Record(TypedDict):
    """A run that fails has only the keys of the stages that it reached."""

    format: int
    status: Literal["completed", "failed", "organizer_error"]
    notices: list[RecordedNotice]
    failure: NotRequired[RecordedFailure]
    machine: NotRequired[RecordedMachine]
    confined: NotRequired[bool]
    elapsed_s: NotRequired[float]
    setup_s: NotRequired[float]
    workers: NotRequired[int]
    has_fixed_port: NotRequired[bool]
    retakes: NotRequired[int]
    busy_in_pass1: NotRequired[bool]
    submission: NotRequired[str]  # A digest of its files.
    model: NotRequired[RecordedModel]
    splits: NotRequired[dict[str, RecordedSplit]]
