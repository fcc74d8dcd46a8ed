"""The ways in which something goes wrong: one process's fault, and the end of the run."""

import errno
from dataclasses import dataclass

from .record import Cause

CAN_RESUME = 75  # The exit status after Stopped.
EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # Errors that say nothing about the file that was opened.


@dataclass
class RunFailure(Exception):
    """Ends the run.

    Before test audio `message` is public, and so is `detail` if `publish_detail` says so. From the passes on, only
    `cause` is.
    """

    stage: str
    message: str
    detail: str = ""
    publish_detail: bool = False
    cause: Cause = "ended"


class OrganizerError(RunFailure):
    """Ends the run, and is not the submission's fault."""


class Stopped(Exception):
    """The computer, not the submission, has stopped a local run. It gets no verdict, and its work is kept."""


@dataclass(frozen=True)
class Fault:
    """Why one of the submission's processes is of no more use.

    `phrase` is one of our own. The submission can choose the words of `summary` (an exception's type and line,
    an exit status) and of `detail`, so they could spell out test audio.
    """

    cause: Cause
    phrase: str
    summary: str = ""
    detail: str = ""
