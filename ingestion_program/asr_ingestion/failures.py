"""The ways in which something goes wrong: one process's fault, and the end of the run."""

import errno
from dataclasses import dataclass

from .record import Cause

CAN_RESUME = 75  # The exit status after Stopped.
# Time that the limit does not count, such as copying for Pass 2, may take as long again as the limit, and this much.
UNCOUNTED_S = 900
EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # Errors that say nothing about the file that was opened.
NEEDS_A_BROKER = (
    "This worker's container engine keeps seccomp notification for itself, so nothing could stop a submission from "
    "changing the modes of the worker's files. Run Docker straight on the host, or in a virtual machine."
)
WITHOUT_BROKER = (
    "Seccomp notification is not available here, so a submission may be unable to make folders in /, to use "
    "127.0.0.1 in the passes, to change a file's mode, or to start CUDA. A worker refuses private data."
)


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
