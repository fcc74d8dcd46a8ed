"""What Codabench requires of a competition.yaml, and the ways in which it would quietly do something else."""

from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import pairwise
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from asr_scoring.interface.settings import KINDS, METRICS

from ..competition import Competition, validated
from ..problems import Problems
from ..ranking.entries import column_key

_TIMES = {"latency_ms": "Latency (ms)", "ttft_stable_ms": "TTFT-stable (ms)", "ttlt_ms": "TTLT (ms)"}
MARGIN_S = 60  # At least this much lies between ingestion's own time limit and Codabench's.


def _moment(value: object) -> datetime:
    if not isinstance(value, str):
        raise ValueError('put the date in quotes, as in "2030-01-31 12:00:00", or Codabench loses its time')
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        raise ValueError('write the date as in "2030-01-31 12:00:00"') from None
    if moment.utcoffset():
        raise ValueError("give the time in UTC; Codabench drops offsets")
    return moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_moment)]
Text = Annotated[str, Field(min_length=1)]
Short = Annotated[str, Field(min_length=1, max_length=36)]
Whole = Annotated[int, Field(ge=0, strict=True)]
InnerZip = Annotated[str, Field(pattern=r"^\w[\w.-]*\.zip$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)


class Page(_Section):
    title: Text
    file: Text


class Task(_Section):
    index: Whole
    name: Text
    scoring_program: InnerZip
    reference_data: InnerZip
    # An empty name stands for an absent key; Codabench refuses a null.
    ingestion_program: InnerZip = ""
    input_data: InnerZip = ""
    ingestion_only_during_scoring: Literal[False] = False


class Phase(_Section):
    index: Whole
    name: Text
    start: Moment
    end: Moment | None = None
    tasks: Annotated[list[Whole], Field(min_length=1, max_length=1)]
    max_submissions: Whole = 0
    max_submissions_per_day: Whole = 0
    execution_time_limit: Whole = 600
    hide_output: bool = False
    hide_prediction_output: bool = True
    hide_score_output: bool = True
    auto_migrate_to_this_phase: bool = False
    starting_kit: InnerZip = ""
    public_data: InnerZip = ""


class Column(_Section):
    title: Short
    key: Short
    index: Whole
    sorting: Literal["asc", "desc"] = "desc"
    precision: Whole = 2
    hidden: bool = False


class Leaderboard(_Section):
    title: Annotated[str, Field(min_length=1, max_length=64)]
    key: Short
    primary_index: Whole = 0
    submission_rule: Literal[
        "Add", "Add_And_Delete", "Add_And_Delete_Multiple", "Force_Last", "Force_Latest_Multiple", "Force_Best"
    ] = "Add"
    columns: list[Column] = []  # `bundle` makes those that are not given.


class Document(_Section):
    version: Literal[2]
    title: Annotated[str, Field(min_length=1, max_length=256)]
    image: Text
    terms: Text
    docker_image: Annotated[str, Field(min_length=1, max_length=128, pattern=r"^\S+$")]
    queue: UUID | None = None
    enable_detailed_results: Literal[True]
    pages: Annotated[list[Page], Field(min_length=1)]
    tasks: list[Task]
    phases: list[Phase]
    leaderboards: Annotated[list[Leaderboard], Field(min_length=1, max_length=1)]


def check(competition: Competition, problems: Problems) -> Document | None:
    """Each section is checked as far as it can be, whatever is wrong with the others."""
    where, given = f"{competition.path}: ", competition.document
    document = validated(Document, given, where, problems)
    phases = [validated(Phase, phase, "", Problems()) for phase in given["phases"]]
    found = [problem for number, phase in enumerate(phases) if phase for problem in _phase(competition, number, phase)]
    for earlier, later in pairwise(phases):
        if earlier and later and not (earlier.end and earlier.end < later.start):
            found.append(f"phase {earlier.name!r} needs an end that is strictly before the next phase's start")
    boards = given.get("leaderboards")
    if isinstance(boards, list) and boards and (board := validated(Leaderboard, boards[0], "", Problems())):
        found += _leaderboard(competition, board)
    if document:
        found += _tasks(competition, document)
        for section in (document, *document.phases, *document.tasks, *document.leaderboards):
            for key in section.model_extra or ():
                if close := get_close_matches(key, type(section).model_fields, 1, cutoff=0.85):
                    found.append(f"Codabench would ignore the key {key}; did you mean {close[0]}")
    for problem in found:
        problems.add(f"{where}{problem}.")
    return document


def _phase(competition: Competition, number: int, phase: Phase) -> list[str]:
    splits = competition.phase_splits[number]
    needed = round(competition.options.seconds_a_split * len(splits) + MARGIN_S)
    found = []
    if phase.end and phase.end <= phase.start:
        found.append("it ends before it starts")
    if phase.index != number:
        found.append(f"its index must be {number}, its place in the list")
    if not phase.hide_output:
        found.append("it needs hide_output: true, or the logs and code of every leaderboard entry are public")
    if phase.auto_migrate_to_this_phase and not number:
        found.append("the first phase cannot have auto_migrate_to_this_phase")
    if phase.execution_time_limit < needed:
        found.append(f"its execution_time_limit must be at least {needed}: time_limit for each split, and {MARGIN_S} s")
    if not competition.options.traits.runs_code and phase.auto_migrate_to_this_phase and number:
        earlier = competition.phase_splits[number - 1]
        if splits[: len(earlier)] != earlier:
            found.append(f"it scores the same files again, so its splits must start with {', '.join(earlier)}")
    return [f"phase {phase.name!r}: {problem}" for problem in found]


def uploaded_in(competition: Competition, document: Document, number: int) -> list[str]:
    """The splits that a file of transcripts covers in this phase: also those that are scored once it has migrated."""
    while number + 1 < len(document.phases) and document.phases[number + 1].auto_migrate_to_this_phase:
        number += 1
    return competition.phase_splits[number]


def column_for(key: str) -> dict[str, object]:
    if key in METRICS:
        metric = METRICS[key]
        return {
            "key": key,
            "title": metric.title if metric.unit == "%" else f"{metric.title} ({metric.unit})",
            "sorting": "desc" if metric.higher_is_better else "asc",
            "precision": 2 if metric.unit == "%" else 1,
        }
    if key == "eligible":
        return {"key": key, "title": "Eligible", "sorting": "desc", "precision": 0}
    return {"key": key, "title": _TIMES[key], "sorting": "asc", "precision": 1}


def _leaderboard(competition: Competition, board: Leaderboard) -> list[str]:
    kind = competition.options.traits
    columns = sorted(board.columns, key=lambda column: column.index)
    found = []
    # `bundle` itself makes the columns of `metrics` and moves `primary` to the front, so the usual ones will do.
    accepted = [list(enumerate(each)) for each in (kind.columns, KINDS[kind.name].columns, ())]
    if [(column.index, column.key) for column in columns] not in accepted or board.primary_index:
        found.append(f"the columns must be {', '.join(kind.columns)}, indexed from 0, with primary_index 0")
    needs_the_cer = competition.options.rules.max_cer or kind.primary.higher_is_better
    if competition.options.metrics and needs_the_cer and "cer" not in kind.rates:
        found.append("add cer to `metrics`, since a system whose CER is too high cannot win")
    for column in (each for each in columns if each.key in kind.columns):
        usual = column_for(column.key)
        if column.sorting != (sorting := usual["sorting"]):
            found.append(f"column {column.key} needs sorting: {sorting}, or the worst entry ranks first")
        if column.hidden:
            found.append(f"column {column.key} is hidden, which keeps it out of the order but not out of public view")
        if column_key(column.title) != column.key:
            found.append(f"column {column.key} needs a title that `rank` will know it by, such as {usual['title']}")
    if kind.streams and "Multiple" not in board.submission_rule:
        found.append(
            f"{board.submission_rule} keeps one entry a user, hiding frontier points; use Add_And_Delete_Multiple"
        )
    return found


def _tasks(competition: Competition, document: Document) -> list[str]:
    found = []
    if sorted(phase.tasks[0] for phase in document.phases) != sorted({task.index for task in document.tasks}) or len(
        document.tasks
    ) != len(document.phases):
        found.append("each phase needs a task of its own, and each task a phase")
    runs_code = competition.options.traits.runs_code
    for task in document.tasks:
        if {bool(task.ingestion_program), bool(task.input_data)} != {runs_code}:
            found.append(
                f"task {task.name!r} {'needs' if runs_code else 'must not have'} ingestion_program and input_data"
            )
    names = [name for task in document.tasks for name in (task.input_data, task.reference_data)]
    names += [phase.public_data for phase in document.phases]
    names += {task.scoring_program for task in document.tasks}
    names += {task.ingestion_program for task in document.tasks}
    names += {phase.starting_kit for phase in document.phases}
    found += [f"{name} names two different zips" for name in sorted(set(names)) if name and names.count(name) > 1]
    if runs_code and any(phase.public_data for phase in document.phases):
        found.append("public_data is for transcripts; add a track's training data in Codabench's phase editor")
    return found
