"""The ways in which something goes wrong: one process's fault, and the end of the run."""

from dataclasses import dataclass

CAN_RESUME = 75  # The exit status after Stopped.


@dataclass
class RunFailure(Exception):
    """Ends the run. `message` is public; `detail` is not, unless `publish_detail` says so."""

    stage: str
    message: str
    detail: str = ""
    publish_detail: bool = False


class OrganizerError(RunFailure):
    """Ends the run, and is not the submission's fault."""


class Stopped(Exception):
    """The computer, not the submission, has stopped a local run. It gets no verdict, and its work is kept."""


@dataclass(frozen=True)
class Fault:
    """Why one of the submission's processes is of no more use.

    `cause` is one of our fixed phrases. The submission can choose the words of `summary` (an exception's type and line,
    an exit status) and of `detail`, so they could spell out test audio.
    """

    cause: str
    summary: str = ""
    detail: str = ""
