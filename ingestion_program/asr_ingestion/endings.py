"""How a run ends early, and whose failure that is.

A submission can fill the disk, the memory or the process table, and so cause almost any error in this program. So once
submitted code has run on a worker, a failure is the organizer's only on evidence.
"""

import errno
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from .failures import OrganizerError, RunFailure, Stopped
from .record import Record, RecordedFailure
from .stages.supervisor import Supervisor

# Recorded before any submitted code runs, so that it stands if this program is killed or can write nothing more.
ENDED = RunFailure("ingestion", "The run ended early, most likely for lack of memory, disk space or processes.")

_OF_THE_HARDWARE = (errno.EIO, errno.EROFS, errno.ESTALE)
_OF_A_FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def deadline(longest_s: float) -> Iterator[None]:
    """Raises RunFailure wherever the program is, even in the middle of copying a submission's millions of files."""

    def end(*_: object) -> NoReturn:
        message = f"The run took over {longest_s:,.0f} s, with the time that its limit does not count."
        raise RunFailure("ingestion", message, cause="time_limit")

    signal.signal(signal.SIGALRM, end)
    signal.setitimer(signal.ITIMER_REAL, longest_s)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def on_a_users_computer(error: Exception) -> RunFailure:
    """A fault that is not the submission's stops the run instead, so that it can resume."""
    if isinstance(error, OSError):
        raise Stopped(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.")
    if isinstance(failure := on_a_worker(error, None), OrganizerError):
        raise Stopped(f"{failure.message} {failure.detail}".strip())
    return failure


def on_a_worker(error: Exception, supervisor: Supervisor | None) -> RunFailure:
    """There is no `supervisor` until submitted code may have run."""
    if isinstance(error, RunFailure):
        return error
    number = error.errno if isinstance(error, OSError) else None
    if (
        supervisor
        and number not in _OF_THE_HARDWARE
        and not (number in _OF_A_FULL_DISK and supervisor.folders.had_little_room)
    ):
        return RunFailure(ENDED.stage, ENDED.message, repr(error))
    message = "The worker cannot read or write a file." if number else "The ingestion program hit a fault of its own."
    return OrganizerError("ingestion", message, repr(error), cause="worker")


def recorded(failure: RunFailure, record: Record) -> Record:
    is_organizers = isinstance(failure, OrganizerError)
    advice = " This is not the submission's fault; please tell the organizers." if is_organizers else ""
    described = RecordedFailure(
        stage=failure.stage,
        message=failure.message + advice,
        detail=failure.detail,
        publish_detail=failure.publish_detail,
        cause=failure.cause,
    )
    return {**record, "status": "organizer_error" if is_organizers else "failed", "failure": described}
