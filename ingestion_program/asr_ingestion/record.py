"""ingestion.json: how a run ended. The scoring program has the same types in documents.py, and a test compares them."""

from typing import Literal, NotRequired, TypedDict

RECORD = "ingestion.json"


class RecordedNotice(TypedDict):
    message: str  # Public.
    detail: NotRequired[str]  # For the organizer alone.


class RecordedFailure(TypedDict):
    stage: str
    message: str
    detail: str
    publish_detail: bool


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
    model: NotRequired[RecordedModel]
    splits: NotRequired[dict[str, RecordedSplit]]
