"""settings.json: what one phase asks of the ingestion program."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .failures import OrganizerError


@dataclass(frozen=True)
class Computer:
    """How to run on someone's own computer, which unlike a worker's container is not thrown away afterwards."""

    python: str
    workspace: str  # Kept when a run is interrupted, so that it can resume.
    private_view: str  # Where the run's own /tmp and /opt are kept.
    hidden: list[str]
    protected: list[str]
    writable: list[str]  # By setup and the trial.
    import_path: list[str]  # Python and pip must list these folders, even one that is above the data.
    home_links: dict[str, str]  # Into the run's own home folder.
    warning_s: float = 0  # How long someone at the terminal gets to stop a run that cannot be confined.


@dataclass(frozen=True)
class Job:
    track: int
    splits: list[str]
    digests: dict[str, str]
    time_limit_s: float  # For each split.
    hang_s: float
    load_s: float
    workers: int | None = None
    memory_mb: int | None = None
    allow_network: bool = False
    device: Literal["gpu", "cpu"] | None = None  # With None, Track 1 takes any GPU that there is.
    not_before: str | None = None
    data_folder: str | None = None
    private: bool = True
    rehearsal: bool = False
    computer: Computer | None = None
    format: int = 2

    @property
    def python(self) -> str:
        """The model's interpreter."""
        return self.computer.python if self.computer else sys.executable

    def patience(self, audio_s: float) -> float:
        """Seconds before an utterance counts as hung: by default a minute plus ten times its length."""
        return self.hang_s * (1 + audio_s / 6)


def read_job(path: Path) -> Job:
    try:
        values = json.loads(path.read_bytes())
        computer = values.pop("computer", None)
        return Job(**values, computer=Computer(**computer) if computer else None)
    except (OSError, ValueError, TypeError) as error:
        raise OrganizerError("settings", "The phase's settings cannot be read.", repr(error)) from None
