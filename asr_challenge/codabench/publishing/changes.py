"""What differs between the file and the server, and the requests that change it."""

import json
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from difflib import unified_diff
from pathlib import Path
from typing import Any, NamedTuple

from asr_scoring.interface.messages import InputError, quoted

from ...display import Display
from ..api import replies, storage
from ..api.connection import Connection
from ..api.replies import Dataset, LiveCompetition, Task
from ..schema import Phase
from .wanted import DATA_LABEL, DEMO_MARK, LABEL, Wanted

TASK_ZIPS = ("ingestion_program", "input_data", "scoring_program", "reference_data")
_PHASE_ZIPS = ("starting_kit", "public_data")
# Codabench's own settings. One that the file does not give is left as it is.
_PLAIN_SETTINGS = (
    *("title", "description", "docker_image", "contact_email", "reward", "registration_auto_approve", "forum_enabled"),
    *("enable_detailed_results", "show_detailed_results_in_submission_panel", "show_detailed_results_in_leaderboard"),
    *("can_participants_make_submissions_public", "make_programs_available", "make_input_data_available"),
    "auto_run_submissions",
)
WINNERS_PAGE = "Prize list"  # `rank --to` writes it.
_MAX_SHOWN_LINES = 12
_MAX_LOGO_BYTES = 32 * 2**20


class Zip(NamedTuple):
    kind: str
    name: str  # In the bundle. Empty if there should be none.
    live: Dataset | None


@dataclass
class Changes:
    """`lines` says all that `apply` would do."""

    connection: Connection
    wanted: Wanted
    live: LiveCompetition
    hide_output: bool = True
    lines: list[str] = field(default_factory=list)
    _tasks: list[Task] = field(default_factory=list)
    _settings: dict[str, Any] = field(default_factory=dict)
    _keys: dict[str, str] = field(default_factory=dict)  # Of the zips that have been uploaded, by name.

    def __post_init__(self) -> None:
        self._tasks = [self.connection.read(Task, f"tasks/{phase.tasks[0].id}/") for phase in self.live.phases]
        self._require_the_same_shape()

    @property
    def is_on_the_demo_data(self) -> bool:
        return all(DEMO_MARK in (task.reference_data.name or "") for task in self._tasks if task.reference_data)

    @property
    def changes_the_data(self) -> bool:
        names = [task.reference_data.name or "" for task in self._tasks if task.reference_data]
        return any(f" {DATA_LABEL}:" in name and self.wanted.data_mark not in name for name in names)

    @property
    def changes_the_workers(self) -> bool:
        """Whether they need new data, a new image or a new version of this tool."""
        has_this_tool = self._is_current(self._zip_of_the_first_phase("scoring_program"))
        return self.changes_the_data or "docker_image" in self._settings or not has_this_tool

    def _zip_of_the_first_phase(self, kind: str) -> Zip:
        zips = self._zips(self.wanted.document.phases[0], self.live.phases[0], self._tasks[0])
        return next(each for each in zips if each.kind == kind)

    @property
    def may_change_scores(self) -> bool:
        """The first phase's files hold no date, so they change only with the settings, the data or this tool."""
        zips = map(self._zip_of_the_first_phase, ("scoring_program", "reference_data"))
        return not all(map(self._is_current, zips))

    def compare(self) -> None:
        document, live = self.wanted.document, self.live
        given = dict(document)
        for key in _PLAIN_SETTINGS:
            if key in given and self._differs(key, getattr(live, key, None), given[key]):
                self._settings[key] = given[key]
        self._compare_logo()
        self._compare_text("The terms", live.terms, self.wanted.text(document.terms))
        shown = {page.title: page.content for page in live.pages if page.title != WINNERS_PAGE}
        for page in document.pages:
            self._compare_text(f"The page {page.title}", shown.get(page.title), self.wanted.text(page.file))
        self._differs("The pages", list(shown), [page.title for page in document.pages])
        for phase, live_phase, task in zip(document.phases, live.phases, self._tasks, strict=True):
            for key, value in _phase_settings(phase, self.hide_output).items():
                self._differs(f"Phase {phase.name}, {key}", getattr(live_phase, key), value)
            self._differs(f"Phase {phase.name}, the task's name", task.name, self.wanted.task_of(phase).name)
            for each in self._zips(phase, live_phase, task):
                if not self._is_current(each):
                    what = "is removed" if not each.name else f"becomes the new {each.name}"
                    warning = ", which anyone can download" if each.name and each.kind == "public_data" else ""
                    self.lines.append(f"Phase {phase.name}, {each.kind.replace('_', ' ')} {what}{warning}.")
        if self.changes_the_data:
            self.lines.append("THE WORKERS' DATA CHANGES. Each worker needs the new copy before it can run anything.")
        board, live_board = document.leaderboards[0], live.leaderboards[0]
        for key in "title", "submission_rule":
            self._differs(f"The leaderboard's {key}", getattr(live_board, key), getattr(board, key))
        live_columns = {column.key: column for column in live_board.columns}
        for column in board.columns:
            for key in "title", "index", "sorting", "precision":
                self._differs(
                    f"Column {column.key}, {key}", getattr(live_columns[column.key], key), getattr(column, key)
                )

    def label_imported_zips(self) -> None:
        """Straight after an import, when they are known to be the bundle's."""
        for phases in zip(self.wanted.document.phases, self.live.phases, self._tasks, strict=True):
            for each in self._zips(*phases):
                if each.live and each.name:
                    name = storage.unique(self.wanted.label(each.name))
                    self.connection.patch(f"datasets/{each.live.id}/", {"name": name})

    def apply(self, display: Display) -> None:
        """Every upload comes first, so that the tasks change within a moment of each other."""
        document, live = self.wanted.document, self.live
        rows = list(zip(document.phases, live.phases, self._tasks, strict=True))
        keys = [{each.kind: self._key(each, display) for each in self._zips(*row)} for row in rows]
        display.stage("Updating the competition")
        phases = []
        for (phase, live_phase, task), key_of in zip(rows, keys, strict=True):
            # Codabench erases a zip that is left out.
            zips = {kind: key_of[kind] for kind in TASK_ZIPS}
            self.connection.patch(f"tasks/{task.id}/", {"name": self.wanted.task_of(phase).name, **zips})
            settings = {key: _as_json(value) for key, value in _phase_settings(phase, self.hide_output).items()}
            files = {kind: {"value": key_of[kind]} if key_of[kind] else None for kind in _PHASE_ZIPS}
            tasks = [{"task": live_phase.tasks[0].key, "phase": live_phase.id, "order_index": 0}]
            phases.append({"id": live_phase.id, "index": live_phase.index, **settings, **files, "tasks": tasks})
        contents = {page.title: self.wanted.text(page.file) for page in document.pages}
        contents |= {page.title: page.content or "" for page in live.pages if page.title == WINNERS_PAGE}
        board, live_board = document.leaderboards[0], live.leaderboards[0]
        column_ids = {column.key: column.id for column in live_board.columns}
        columns = [{**column.model_dump(), "id": column_ids[column.key]} for column in board.columns]
        whole = {
            "terms": self.wanted.text(document.terms),
            "pages": pages_for(live, contents),
            "phases": phases,
            "leaderboards": [{**board.model_dump(), "id": live_board.id, "columns": columns}],
        }
        patch_competition(self.connection, live, {**self._settings, **whole})
        for each in (each for row in rows for each in self._zips(*row) if each.kind == "public_data"):
            if each.live and not self._is_current(each) and f" {LABEL}:" in (each.live.name or ""):
                storage.discard(self.connection, each.live.key)  # Whoever has seen its key could still download it.

    def _require_the_same_shape(self) -> None:
        """Removing a phase or a column would delete results."""
        kind, live = self.wanted.competition.options.traits, self.live
        if len(live.phases) != len(self.wanted.document.phases) or any(len(each.tasks) != 1 for each in live.phases):
            difference = f"has {len(live.phases)} phases, and the file {len(self.wanted.document.phases)}"
        elif set(live.columns) != set(kind.columns) or bool(self._tasks[0].ingestion_program) != kind.runs_code:
            difference = f"is not of the kind {kind.name}, with the columns {', '.join(kind.columns)}"
        else:
            return
        raise InputError(
            f"{quoted(live.title)} on the server {difference}, and that cannot be changed in place. For a separate "
            "competition, give the file another title and add --new."
        )

    def _differs(self, what: str, old: object, new: object) -> bool:
        old, new = (each.strip() if isinstance(each, str) else each for each in (old, new))
        if (old or None) == (new or None):
            return False
        self.lines.append(f"{what}: {_shown(old)} becomes {_shown(new)}.")
        return True

    def _compare_text(self, what: str, old: str | None, new: str) -> None:
        lines = list(unified_diff((old or "").strip().splitlines(), new.strip().splitlines(), n=0, lineterm=""))
        if changed := [f"    {line[:150]}" for line in lines[2:] if not line.startswith("@@")]:
            more = [f"    and {len(changed) - _MAX_SHOWN_LINES} more lines"] * (len(changed) > _MAX_SHOWN_LINES)
            self.lines.append("\n".join([f"{what}:", *changed[:_MAX_SHOWN_LINES], *more]))

    def _compare_logo(self) -> None:
        path, live_copy = self.wanted.folder / self.wanted.document.image, self.wanted.folder / "live logo"
        with suppress(InputError):
            if self.live.logo:
                storage.download(self.live.logo, live_copy, _MAX_LOGO_BYTES, self.connection.say)
        if live_copy.exists() and live_copy.stat().st_size and live_copy.read_bytes() != path.read_bytes():
            self.lines.append("The logo changes.")
            self._settings["logo"] = json.dumps({"file_name": path.name, "data": b64encode(path.read_bytes()).decode()})

    def _zips(self, phase: Phase, live_phase: replies.Phase, live_task: Task) -> list[Zip]:
        task = self.wanted.task_of(phase)
        zips = [Zip(kind, getattr(task, kind), getattr(live_task, kind)) for kind in TASK_ZIPS]
        return zips + [Zip(kind, getattr(phase, kind), getattr(live_phase, kind)) for kind in _PHASE_ZIPS]

    def _is_current(self, each: Zip) -> bool:
        """A file that the organizer has added on Codabench's site stays, unless the bundle has one for its place."""
        live_name = (each.live.name or "") if each.live else ""
        return live_name.startswith(self.wanted.label(each.name)) if each.name else f" {LABEL}:" not in live_name

    def _key(self, each: Zip, display: Display) -> str | None:
        """A zip that is replaced is not deleted, since submissions that wait in the queue still use it."""
        if self._is_current(each):
            return each.live.key if each.live else None
        if each.name and each.name not in self._keys:
            path, label = Path(self.wanted.folder, each.name), self.wanted.label(each.name)
            self._keys[each.name] = storage.upload(self.connection, path, each.kind, label, display.transfer(each.name))
            storage.complete(self.connection, self._keys[each.name])
        return self._keys.get(each.name)


def pages_for(live: LiveCompetition, contents: Mapping[str, str]) -> list[dict[str, object]]:
    """All of a competition's pages, from each one's title and text."""
    ids = {page.title: {"id": page.id} for page in live.pages}
    return [
        {**ids.get(title, {}), "title": title, "content": content, "index": index}
        for index, (title, content) in enumerate(contents.items())
    ]


def patch_competition(connection: Connection, live: LiveCompetition, settings: Mapping[str, Any]) -> None:
    """Codabench fails without whitelist_emails, and replaces them with those that it is given."""
    connection.patch(f"competitions/{live.id}/", {**settings, "whitelist_emails": live.whitelist_emails})


def _phase_settings(phase: Phase, hide_output: bool) -> dict[str, object]:
    """Under the API's names."""
    return {
        "name": phase.name,
        "description": dict(phase).get("description") or "",
        "start": phase.start,
        "end": phase.end,
        "has_max_submissions": bool(phase.max_submissions or phase.max_submissions_per_day),
        "max_submissions_per_person": phase.max_submissions,
        "max_submissions_per_day": phase.max_submissions_per_day,
        "execution_time_limit": phase.execution_time_limit,
        "hide_output": hide_output,
        "hide_prediction_output": phase.hide_prediction_output,
        "hide_score_output": phase.hide_score_output,
        "auto_migrate_to_this_phase": phase.auto_migrate_to_this_phase,
    }


def _as_json(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, list):
        return ", ".join(value)
    return "nothing" if value in (None, "") else quoted(value) if isinstance(value, str) else str(value).lower()
