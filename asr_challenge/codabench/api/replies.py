"""The parts of Codabench's replies that we use. Keys that are not named here are ignored."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import KINDS, Kind

Moment = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))]

FINISHED, FAILED, CANCELLED = "Finished", "Failed", "Cancelled"
RUNNING, SCORING = "Running", "Scoring"
NOT_STARTED = "Submitting"  # A submission stays so if the competition does not run submissions by itself.
OWN_WORKERS_MARK = "<!-- asr-challenge: results have receipts -->"  # An invisible line of the terms.


class Reply(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Token(Reply):
    token: str = Field(repr=False)


class Profile(Reply):
    username: str


class Organization(Reply):
    id: int
    name: str


class Participant(Reply):
    username: str
    status: str


class Queue(Reply):
    id: int
    name: str = ""
    vhost: str = ""
    broker_url: str = Field("", repr=False)


class Dataset(Reply):
    id: int
    key: str
    name: str | None = None
    description: str | None = None
    created_when: Moment | None = None


class Upload(Reply):
    key: str
    sassy_url: str = Field(repr=False)


class Import(Reply):
    status: str
    details: str | None = None
    resulting_competition: int | None = None


class Task(Reply):
    id: int
    name: str
    ingestion_program: Dataset | None = None
    scoring_program: Dataset | None = None
    input_data: Dataset | None = None
    reference_data: Dataset | None = None


class TaskOfPhase(Reply):
    id: int
    key: str


class Phase(Reply):
    id: int
    index: int
    name: str
    description: str | None = None
    start: Moment
    end: Moment | None = None
    status: str | None = None  # Previous, Current or Next, by the server's clock.
    tasks: list[TaskOfPhase]
    execution_time_limit: int = 0
    has_max_submissions: bool = False
    max_submissions_per_day: int | None = None
    max_submissions_per_person: int | None = None
    used_submissions_per_day: int = 0
    used_submissions_per_person: int = 0
    auto_migrate_to_this_phase: bool = False
    hide_output: bool = False
    hide_prediction_output: bool = False
    hide_score_output: bool = False
    public_data: Dataset | None = None
    starting_kit: Dataset | None = None

    @property
    def takes_entries(self) -> bool:
        return self.status == "Current" and not self.auto_migrate_to_this_phase


class Page(Reply):
    id: int
    title: str
    content: str | None = None


class Column(Reply):
    id: int
    key: str
    index: int
    title: str
    sorting: str
    precision: int


class Leaderboard(Reply):
    id: int
    key: str
    title: str
    submission_rule: str
    columns: list[Column]


class Listed(Reply):
    id: int
    title: str


class LiveCompetition(Listed):
    model_config = ConfigDict(extra="allow")  # `publish` compares whichever plain settings the file gives.

    published: bool
    secret_key: str | None = Field(None, repr=False)
    created_by: str
    collaborators: list[Profile] = []
    participant_status: str | None = None
    terms: str | None = None
    logo: str | None = None
    pages: list[Page]
    phases: Annotated[list[Phase], AfterValidator(lambda phases: sorted(phases, key=lambda phase: phase.index))]
    leaderboards: list[Leaderboard]
    queue: Queue | None = None
    auto_run_submissions: bool = True
    whitelist_emails: list[str] = []

    @property
    def organizers(self) -> set[str]:
        return {self.created_by, *(each.username for each in self.collaborators)}

    @property
    def is_on_own_workers(self) -> bool:
        return OWN_WORKERS_MARK in (self.terms or "")

    @property
    def hides_output(self) -> bool:
        return any(phase.hide_output for phase in self.phases)

    @property
    def open_phase(self) -> Phase | None:
        return next((phase for phase in self.phases if phase.takes_entries), None)

    @property
    def columns(self) -> tuple[str, ...]:
        listed = self.leaderboards[0].columns if self.leaderboards else []
        return tuple(column.key for column in sorted(listed, key=lambda column: column.index))

    @property
    def board_is_by_choice(self) -> bool:
        """Whether entries must be put on it. Otherwise Codabench does that, and lets nobody else."""
        return self.leaderboards[0].submission_rule.startswith("Add")

    def kind(self, runs_code: bool) -> Kind:
        for kind in (each.with_columns(self.columns) for each in KINDS.values()):
            if kind.runs_code == runs_code and kind.columns == self.columns:
                return kind
        raise InputError(f"{self.title} was not made with asr-challenge: its leaderboard has other columns.")


class Score(Reply):
    id: int
    column_key: str
    score: float


class Submission(Reply):
    id: int
    owner: str = ""
    phase: int | None = None
    filename: str = ""
    status: str | None = None
    created_when: Moment | None = None
    on_leaderboard: bool = False
    scores: list[Score] = []

    @property
    def is_over(self) -> bool:
        return self.status in (FINISHED, FAILED, CANCELLED)


class Outputs(Reply):
    """Each is a signed URL."""

    data_file: str = Field(repr=False)
    prediction_result: str | None = Field(None, repr=False)
    scoring_result: str | None = Field(None, repr=False)
    detailed_result: str | None = Field(None, repr=False)


class BoardRow(Reply):
    id: int
    organization: Organization | None = None


class Board(Reply):
    submissions: list[BoardRow]
    next: Any = None


class Permission(Reply):
    can: bool
    reason: str | None = None
