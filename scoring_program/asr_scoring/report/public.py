"""What the public page may say of a run whose model has heard test audio: our own sentences, and rounded figures.

The ingestion program's record is made beside submitted code. So from the passes on, none of its text is shown.
"""

from dataclasses import replace
from typing import get_args

from ..documents import Cause, Record
from ..result import NotScored, Result
from .notices import own_notices

_BEFORE_TEST_AUDIO = ("settings", "phase", "gpu", "submission", "confinement", "setup", "trial")
_LATER_STAGES = ("pass2", "pass1", "data")
_NOT_ITS_FAULT = "This is not the submission's fault; please tell the organizers."
_CAUSES: dict[Cause, str] = {
    "exception": "The model raised an exception.",
    **{
        name: f"The model raised an exception of the kind {name}." for name in get_args(Cause) if name.endswith("Error")
    },
    "not_text": "The model gave a result that is not a string.",
    "memory": "The model ran out of memory, or was killed.",
    "crashed": "The model crashed or exited.",
    "hung": "The model hung.",
    "protocol": "The model sent a result that was not asked for, or wrote to a file descriptor that it did not open.",
    "flooded": "The model flooded the callback with too many partials, or too much text.",
    "time_limit": "The time limit passed.",
    "leftovers": "The submission left processes, files or connections that could not be removed.",
    "too_large": "The submission nested its folders too deeply.",
    "ended": "The run ended early, most likely for lack of memory, disk space or processes.",
    "data": f"The test audio on this worker is missing, damaged, or not that of this competition. {_NOT_ITS_FAULT}",
    "busy": f"The worker stayed busy, so latency could not be measured. {_NOT_ITS_FAULT}",
    "worker": f"The worker's disk or software failed. {_NOT_ITS_FAULT}",
}
_FIXED_PORT = (
    "The model listens on the same port each time it starts, so Pass 1 ran only one copy of it. Let it take a free "
    "port, by binding to port 0."
)


def public_failure(failure: NotScored | None) -> NotScored | None:
    if not failure or not failure.cause or failure.stage in _BEFORE_TEST_AUDIO:
        return failure
    stage = failure.stage if failure.stage in _LATER_STAGES else "ingestion"
    return replace(failure, stage=stage, message=_sentence(failure.cause), detail="", publish_detail=False)


def public_notices(result: Result) -> list[str]:
    notices, record = [notice.message for notice in own_notices(result)], result.record
    if record and result.failure:  # They may hold the cause, such as what this kernel cannot do.
        is_early = result.failure.stage in _BEFORE_TEST_AUDIO and bool(result.failure.cause)
        return notices + [notice["message"] for notice in record["notices"] if is_early]
    return notices + (_of_a_completed_run(result, record) if record else [])


def _of_a_completed_run(result: Result, record: Record) -> list[str]:
    notices = []
    if record.get("confined") is False:
        notices.append("This system cannot confine submissions, so this one ran unconfined.")
    if record.get("has_fixed_port"):
        notices.append(_FIXED_PORT)
    for name in (each.split.name for each in result.evaluations):
        if (split := record["splits"][name])["failed"]:
            first = f" On the first: {_sentence(split['first_cause'])}" if "first_cause" in split else ""
            notices.append(f"{name}: some utterances failed, and count as empty.{first}")
    return notices


def _sentence(cause: Cause) -> str:
    return _CAUSES.get(cause, _CAUSES["ended"])
