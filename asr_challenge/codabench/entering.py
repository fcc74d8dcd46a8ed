"""Enters a zip in a phase exactly once, and follows it until it has a result."""

import math
import re
import time
from collections.abc import Collection
from pathlib import Path

from asr_scoring.interface.messages import InputError

from ..display import Display
from ..store.ledger import digest
from .api import storage
from .api.connection import Connection, NoAnswer, Refused
from .api.replies import CANCELLED, FAILED, FINISHED, NOT_STARTED, Permission, Phase, Submission

FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 120  # Some versions allow 1,000 requests a day.
_POLLS_FOR_SCORES = 10
_STEM_LENGTH = 24  # Codabench keeps 35 characters of a file's name.
_STATES = {NOT_STARTED: "Waiting to be started", "Submitted": "Waiting for a worker", "Scoring": "Scoring"}


def name_for(stem: str, path: Path) -> str:
    """By this name the same contents are recognized later."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', stem)[:_STEM_LENGTH]}-{digest(path)[:10]}.zip"


def entered_as(connection: Connection, phase: Phase, user: str, file_name: str) -> list[Submission]:
    """The user's submissions with these contents, the newest first."""
    listed = connection.each(Submission, "submissions/", phase=phase.id)
    ending = file_name[file_name.rindex("-") :]
    own = [each for each in listed if each.owner == user and each.filename.endswith(ending)]
    return sorted(own, key=lambda each: -each.id)


def still_counts(submission: Submission) -> bool:
    return submission.status not in (FAILED, CANCELLED)


def require_room(connection: Connection, phase: Phase) -> None:
    permission = connection.read(Permission, f"can_make_submission/{phase.id}/")
    if not permission.can:
        raise InputError(f"Codabench takes no submission from you now: {permission.reason or 'it gives no reason'}.")


def enter(
    connection: Connection, phase: Phase, user: str, path: Path, file_name: str, team: int | None, display: Display
) -> int:
    """Returns the submission's id. The request that makes it is never sent twice."""
    earlier = {each.id for each in entered_as(connection, phase, user, file_name)}
    key = storage.upload(connection, path, "submission", file_name, display.transfer(file_name), file_name)
    storage.complete(connection, key)
    try:
        made = connection.post("submissions/", {"data": key, "phase": phase.id, "organization": team})
        return connection.parse(Submission, made).id
    except (NoAnswer, Refused) as error:
        if new := [each.id for each in entered_as(connection, phase, user, file_name) if each.id not in earlier]:
            return new[0]
        if isinstance(error, NoAnswer):
            raise InputError(
                "The connection broke, and Codabench does not list the submission. Give the same command again: if "
                "the submission did arrive, it is followed and not sent twice."
            ) from None
        storage.discard(connection, key)
        require_room(connection, phase)  # Past a limit, version 1.25 gives only a server error.
        raise


def follow(
    connection: Connection, id_: int, columns: Collection[str], display: Display, longest_s: float = math.inf
) -> Submission:
    """Returns it when it is over, or as it stands after `longest_s`. Finished comes before the scores do."""
    give_up, pause_s, polls_for_scores = time.monotonic() + longest_s, FIRST_PAUSE_S, 0
    while True:
        submission = connection.read(Submission, f"submissions/{id_}/")
        if submission.status == FINISHED and not set(columns) <= {score.column_key for score in submission.scores}:
            pause_s = pause_s if polls_for_scores else FIRST_PAUSE_S
            polls_for_scores += 1
            if polls_for_scores > _POLLS_FOR_SCORES:
                return submission
        elif submission.is_over or time.monotonic() >= give_up:
            return submission
        else:
            display.stage(_STATES.get(submission.status or "", "Running"))
        time.sleep(pause_s if polls_for_scores else max(0, min(pause_s, give_up - time.monotonic())))
        pause_s = min(1.3 * pause_s, _LONGEST_PAUSE_S)
