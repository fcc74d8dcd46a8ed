"""settings.json: what one phase asks of the ingestion program."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .failures import OrganizerError

Stage = Literal["setup", "trial", "pass2", "pass1"]


@dataclass(frozen=True)
class UsersComputer:
    """How to run on someone's own computer, which unlike a container is not thrown away afterwards."""

    python: str
    workspace: str  # Kept when a run is interrupted, so that it can resume.
    private_view: str  # Where the run's own /tmp and /opt are kept.
    readable: list[str]  # Real paths. A submission can read nothing else but its own folders.
    hidden: list[str]  # Even within those.
    writable: list[str]  # By setup and the trial.
    import_path: list[str]  # Python and pip must list these folders, even one that is above the data.
    inherited: list[str]  # The names of those of this program's variables that the submission gets too.
    program_path: list[str]  # Its PATH.
    home_links: dict[str, str]  # Into the run's own home folder.
    model_caches: list[str]  # Those of the links that the passes get a copy of, to write in.
    # Of a submitted folder: the files to run, and the links that lead out of it, each with its target.
    files: list[str] = field(default_factory=list)
    links: dict[str, str] = field(default_factory=dict)
    setup_copy: str | None = None  # Where the state after setup is kept, for runs that share one setup.
    warning_s: float = 0  # How long someone at the terminal gets to stop a run that cannot be confined.


# Where a run happens: on a Codabench worker, in a container of `run --docker`, or straight on the user's computer.
Place = Literal["codabench", "docker"] | UsersComputer


@dataclass(frozen=True)
class Job:
    streams: bool  # Whether the model takes chunks, and so has a Pass 2. Otherwise it takes whole files.
    splits: list[str]
    digests: dict[str, str]
    time_limit_s: float  # For each split.
    hang_s: float
    load_s: float
    workers: int | None = None
    memory_mb: int | None = None
    allow_network: bool = False
    device: Literal["gpu", "cpu", "any"] = "cpu"
    language: str | None = None  # The tag of all its splits, if they have one in common.
    not_before: str | None = None
    data_folder: str | None = None  # On the worker. Without one, the audio is in the bundle, and so is public.
    quick: bool = False  # One pass with no waiting, from which latency is estimated.
    fills_batches: bool = False  # With copies of one clip, so that a few clips take what each would in a large set.
    variables: dict[str, str] = field(default_factory=dict)  # For the model, and not for setup.
    place: Place = "codabench"
    format: int = 3

    @property
    def hosted(self) -> bool:
        """Whether the submission's owner must be kept from learning anything about the test audio."""
        return self.place == "codabench"

    @property
    def users_computer(self) -> UsersComputer | None:
        return self.place if isinstance(self.place, UsersComputer) else None

    @property
    def python(self) -> str:
        """The model's interpreter."""
        return self.users_computer.python if self.users_computer else sys.executable

    @property
    def program_path(self) -> str:
        computer = self.users_computer
        return os.pathsep.join(computer.program_path) if computer else os.environ.get("PATH", os.defpath)

    @property
    def limit_s(self) -> float:
        return self.time_limit_s * len(self.splits)

    def timeout_s(self, audio_s: float) -> float:
        """Seconds before an utterance counts as hung: by default a minute plus ten times its length."""
        return self.hang_s * (1 + audio_s / 6)


def read_job(path: Path) -> Job:
    try:
        values = json.loads(path.read_bytes())
        if values.get("format") == 1:
            values = _from_format_1(values)
        if isinstance(values.get("place"), dict):
            values["place"] = UsersComputer(**values["place"])
        values.pop("not_after", None)  # Format 2 has it.
        return Job(**values)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise OrganizerError("settings", "The phase's settings cannot be read.", repr(error)) from None


def _from_format_1(values: dict[str, Any]) -> dict[str, Any]:
    """Only bundles stored these settings, so the place is Codabench."""
    kept = {key: value for key, value in values.items() if key not in ("track", "private", "rehearsal", "computer")}
    streams = values["track"] == 2
    return {**kept, "streams": streams, "device": "cpu" if streams else "any"}
