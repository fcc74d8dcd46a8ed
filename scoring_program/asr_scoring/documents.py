"""The documents that pass between programs, as types.

ingestion.json    from the ingestion program, which has the same types in record.py; a test compares them
metrics.json      from this program, for the organizer and for `compare` and `rank`
evidence.json     from this program, for `rank` to set runs against each other
"""

from typing import Any, Literal, NotRequired, TypedDict, cast

RECORD = "ingestion.json"
EVIDENCE = "evidence.json"
METRICS_FORMAT = 3

Verdict = Literal["accepted", "rejected", "failed", "organizer_error"]
Interval = tuple[float, float]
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


class Accuracy(TypedDict):
    """Of a split, or of a group within one. Rates are in percent, and None where the references have no words.

    It also has `<name>` and `<name>_interval` for each other metric that the settings list.
    """

    utterances: int
    speakers: int
    cer: float | None
    cer_interval: Interval | None
    wer: float | None
    wer_interval: Interval | None


class Distribution(TypedDict):
    p50: float
    p90: float
    p95: float
    bin_edges: tuple[int, ...]
    histogram: list[int]


class RuleOutcome(TypedDict):
    """`value` must be `bound` `threshold`, both in percent. For a rule that counts utterances it is `count` ÷ `of`."""

    rule: str
    count: int | None
    of: int
    value: float
    bound: NotRequired[Literal["at least", "at most"]]  # Format 1 lacks it.
    threshold: float
    passed: bool
    message: str


class LatencyParts(TypedDict):
    waiting: float
    computing: float
    backlog: float


class Streaming(TypedDict, total=False):
    """A split has these only if it was streamed. Latency and TTFT also need onsets."""

    latency_ms: float
    latency_ms_interval: Interval | None
    ttft_ms: float
    ttft_stable_ms: float
    ttlt_ms: float
    ttlt_model_ms: float
    word_latency_ms: float
    word_latency_ms_interval: Interval | None
    unstable_words: float
    unstable_words_interval: Interval | None
    aligned_utterances: int  # Those whose words have given times. The others' words are spread evenly.
    word_times: str  # A digest of the given times, if there are any.
    distributions_ms: dict[str, Distribution]
    streaming_utterances: int
    onsets: str  # A digest of the streamed ids and their onsets. Formats 1 and 2 lack it.
    partials: int
    updates: int
    revisions: int
    # These need the time at which the model finished each chunk, which SAPC2's own records lack.
    parts_ms: dict[str, LatencyParts]
    chunk_compute_ms: dict[str, float]
    advice: str


class SplitFigures(Accuracy, Streaming):
    """It also has `by_length`, and `by_<column>` for each group column: each an Accuracy for every group."""

    substitutions: int
    deletions: int
    insertions: int
    empty_outputs: int
    missing_predictions: int
    data: str  # A digest of the ids and references.
    labels: NotRequired[str]  # A digest of what else the metrics read, such as keywords or groups.
    real_time_factor: NotRequired[float]
    failed_utterances: NotRequired[int]
    rules: NotRequired[list[RuleOutcome]]
    exempt_rules: NotRequired[list[RuleOutcome]]  # What the rules would say from which this split is exempt.


def figure(figures: SplitFigures, key: str) -> Any:
    """For a key that is chosen at run time, such as a leaderboard's column. None if the split lacks it."""
    return cast(dict[str, Any], figures).get(key)


class Reason(TypedDict):
    """Either a broken `rule` and its `split`, or the `stage` at which the run failed."""

    message: str
    rule: NotRequired[str]
    split: NotRequired[str]
    stage: NotRequired[str]


class StreamingAudit(TypedDict):
    """Over all splits, in percent. `gap` compares like with like: the same speakers, and references as long."""

    streamed_utterances: int
    other_utterances: int
    streamed_cer: float | None
    other_cer: float | None
    gap: float
    standard_error: float


class Listening(TypedDict):
    """On a sample of the ranked splits, in percent."""

    cer: float
    mismatched_cer: float  # With each transcript given to another utterance.
    is_suspect: bool


class Guessing(TypedDict):
    """Over all splits. Of the `fastest` first words, `heard` start as the reference does."""

    utterances: int
    fastest: int
    heard: int
    by_chance: float
    is_suspect: bool


class RankEvidence(TypedDict):
    """Runs on the same data have lists that match item for item. It holds no text, id or speaker."""

    resamples: dict[str, list[float | None]]  # Each figure that can rank, with the speakers drawn anew.
    word_delays_ms: list[int | None]  # For each streamed word of the ranked splits. None if it was missed.
    wrong_words: dict[str, list[int]]  # By a split's digest: a checksum of each wrong word, in a sample.


class RunFacts(TypedDict, total=False):
    machine: RecordedMachine
    workers: int
    elapsed_s: float
    confined: bool
    retakes: int
    disturbed: bool
    estimate: bool  # It was a quick run.
    busy_in_pass1: bool  # Other programs inflated the real-time factor.
    submission: str  # A digest of the files that ran.
    # Of a local run.
    variables: dict[str, str]  # Those of --set.
    sample: str  # The option by which it ran on only part of the data.


class Summary(TypedDict):
    """What a run is ranked by. Both are empty for a run that failed."""

    splits: list[str]
    figures: dict[str, Any]  # Means over those splits, under the keys that each split has them.


class Metrics(TypedDict):
    format: int
    verdict: Verdict
    reasons: list[Reason]
    notices: list[str]
    settings: dict[str, Any]  # What Settings.model_validate takes.
    signature: str
    splits: dict[str, SplitFigures]
    summary: Summary
    streaming_audit: StreamingAudit | None
    listening: Listening | None
    guessing: Guessing | None
    run: RunFacts
