"""The kinds of note in a record. A run is one upload in one phase, however many submissions Codabench makes of it."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AwareDatetime, Field

from asr_scoring.interface.results import Verdict
from asr_scoring.interface.scoring import ScoringJob
from asr_scoring.interface.settings import Strict

from ...store.provenance import LATE, ORGANIZERS_OWN, run_name


class RunId(NamedTuple):
    phase: int  # Its place in the plan.
    upload: str  # Names an owner, and a place in Codabench's storage.


class PlannedPhase(Strict):
    name: str
    start: AwareDatetime
    end: AwareDatetime | None
    takes_entries: bool  # Otherwise it is a final, which runs an earlier phase's entries again.
    max_submissions: int  # 0 is no limit.
    max_submissions_per_day: int
    ingestion: dict[str, Any] | None  # That program's settings.json. None if no code is run.
    scoring: ScoringJob


class Plan(Strict):
    """All that the workers take from the competition file. The latest counts."""

    kind: Literal["plan"] = "plan"
    version: str  # Of asr-challenge.
    image: str
    data_folder: str
    data_digest: str  # Of that folder's ledger.
    submission_rule: str
    max_failed_runs: int
    phases: list[PlannedPhase]


Refusal = Literal[
    "early", "late", "unconfirmed", "not approved", "too large", "over the limit", "over the daily limit",
    "too many failures", "not a finalist", "an organizer's",
]  # fmt: skip


# For the participant's page, and the ranking.
REFUSALS: dict[Refusal, str] = {
    "early": "Entered before the phase began",
    "late": LATE,
    "unconfirmed": "Not seen until after the deadline. If it was submitted in time, the organizers can let it in",
    "not approved": "Entered by a user whom the organizers have not approved",
    "too large": "Too large to download",
    "over the limit": "Past the limit on submissions",
    "over the daily limit": "Past the daily limit on submissions",
    "too many failures": "Past the limit on runs that fail after hearing test audio",
    "not a finalist": "Neither its owner's best entry, nor one that they chose for the leaderboard",
    "an organizer's": ORGANIZERS_OWN,
}


class Ticket(Strict):
    """A submission, as a worker first saw it."""

    kind: Literal["ticket"] = "ticket"
    worker: str
    id: int
    secret: str = Field(repr=False)  # With it, any worker can report the result.
    run: RunId
    user: str
    is_organizers: bool
    team: int | None  # The id of an organization on Codabench.
    file_name: str
    entered: AwareDatetime  # The later of Codabench's time, and the time at which its storage got the upload.
    seen: AwareDatetime  # By the worker's clock.
    digest: str | None = None  # The upload's SHA-256, if this ticket is the one that brought it in.
    refusal: Refusal | None = None

    @property
    def name(self) -> str:
        return run_name(self.user, self.id)


class Start(Strict):
    """Of several for one attempt, the first counts."""

    kind: Literal["start"] = "start"
    worker: str
    run: RunId
    attempt: int
    at: AwareDatetime


class Receipt(Strict):
    kind: Literal["receipt"] = "receipt"
    worker: str
    run: RunId
    attempt: int
    at: AwareDatetime
    competition: str
    submission: int  # The entry's id. A final run has its original's.
    user: str
    seen: AwareDatetime
    digest: str
    verdict: Verdict
    cause: str  # Why it has no scores.
    heard_test_audio: bool
    scores: dict[str, float]
    files: dict[str, str]  # Each output's SHA-256.
    outputs: str  # The key of the file on Codabench that holds them, sealed.


class Board(Strict):
    """The submissions that were on the leaderboard when a final began."""

    kind: Literal["board"] = "board"
    phase: int
    start: AwareDatetime
    submissions: list[int]


class Health(Strict):
    kind: Literal["health"] = "health"
    worker: str
    problem: str  # Why it takes no runs. Empty if it does.


class Again(Strict):
    """The organizer has given up on this attempt."""

    kind: Literal["again"] = "again"
    run: RunId
    attempt: int


class Admission(Strict):
    """The organizer takes Codabench's word for the time of an entry that reached no worker in time."""

    kind: Literal["admission"] = "admission"
    run: RunId
    entered: AwareDatetime


class Rescoring(Strict):
    """New scores, which then decide who is a finalist."""

    kind: Literal["rescoring"] = "rescoring"
    runs: list[tuple[RunId, Verdict, dict[str, float]]]


Note = Annotated[
    Plan | Ticket | Start | Receipt | Board | Health | Again | Admission | Rescoring, Field(discriminator="kind")
]
