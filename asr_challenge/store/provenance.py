"""submission.json: whose a fetched run is, when it was entered, and whether it competes."""

import re
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import Strict

PROVENANCE = "submission.json"
ORGANIZERS_OWN = "The organizers' own entry"
KIT_TEST = "starting-kit-test"  # The start of the file name under which `publish` submits the kit.
BASELINE = "The organizers' test of the starting kit"
NO_RECEIPT = "No worker of the organizers' ran it"
LATE = "Entered after the deadline"


class Provenance(Strict):
    format: Literal[2, 3] = 3
    competition: str  # Its URL.
    track: str
    id: int
    phase: str
    phase_number: int
    is_last_phase: bool
    status: str  # Codabench's.
    user: str
    team: str | None
    file_name: str
    upload: str  # The same for runs of one upload: the original, its migrated run, and runs that were repeated.
    uploaded: AwareDatetime | None  # When the upload was last written, by the storage's clock.
    original_id: int | None  # None for a run that was never entered in a phase that takes entries.
    submitted: AwareDatetime  # The original's time.
    late: bool
    set_aside: str  # Why it takes no part in the ranking. Empty if it does.
    # The rest is known only where our own workers ran the competition.
    receipt: dict[str, str] | None = None  # Each output's SHA-256.
    upload_digest: str | None = None
    is_finalist: bool = False
    board: dict[str, float] | None = None  # Its scores on Codabench's leaderboard, if it is there.


def run_name(user: str, submission: int) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_@+-]', '_', user)[:100].lstrip('-@+') or 'user'}-{submission}"


def read_provenance(folder: Path) -> Provenance | None:
    path = folder / PROVENANCE
    if not path.is_file():
        return None
    try:
        return Provenance.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path} is damaged, or is from a later version of asr-challenge. Remove its folder and fetch again."
        ) from None


def write_provenance(provenance: Provenance, folder: Path) -> None:
    (folder / PROVENANCE).write_bytes(provenance.model_dump_json(indent=2).encode() + b"\n")
