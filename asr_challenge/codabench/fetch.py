"""`asr-challenge fetch`: every submission's outputs, each in a run folder named <user>-<id>."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.settings import Kind

from ..display import Display
from ..store import ledger, output_folder, run_index
from ..store.provenance import PROVENANCE, Provenance, read_provenance, write_provenance
from ..store.run_folder import FETCHED_FILES, RAW_FILES, RESULT_FILES
from . import lineage
from .api import storage
from .api.addresses import Address
from .api.connection import Connection, NoAnswer, TooMany
from .api.login import log_in, open_as_organizer
from .api.replies import CANCELLED, FINISHED, NOT_STARTED, Board, LiveCompetition, Outputs, Phase, Submission, Task
from .outputs import download_outputs

_MAX_BOARD_PAGES = 1000


@dataclass
class Fetched:
    runs: dict[str, Provenance] = field(default_factory=dict)  # By folder name.
    downloaded: int = 0
    put_on_the_board: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        phases = Counter(each.phase for each in sorted(self.runs.values(), key=lambda each: each.phase_number))
        counts = ", ".join(f"{count:,} in {phase}" for phase, count in phases.items()) or "none"
        lines = [f"Runs: {counts}. Downloaded now: {self.downloaded:,}."]
        if self.put_on_the_board:
            lines.append(f"Migrated runs that were added to the leaderboard: {self.put_on_the_board:,}.")
        if late := [name for name, each in self.runs.items() if each.late]:
            lines.append(f"{lineage.LATE}, and so unable to win: {first_few(late)}.")
        if self.unfinished:
            lines.append(f"Not finished yet: {first_few(self.unfinished)}. Fetch again before you rank.")
        return [*lines, *(f"Note: {note}" for note in self.notes), *(f"Problem: {each}" for each in self.problems)]


def fetch(address: Address, out: Path) -> Fetched:
    connection, user = log_in(address.server, Display().say)
    live = open_as_organizer(connection, user, address)
    task = connection.read(Task, f"tasks/{live.phases[-1].tasks[0].id}/")
    with output_folder.locked(out), Display() as display:
        for known in filter(None, (read_provenance(path.parent) for path in out.glob(f"*/{PROVENANCE}"))):
            if known.competition != address.url:  # Neither would know whether the folder has all of the other's runs.
                raise InputError(f"{out} holds runs of {known.competition}. Choose another --out.")
        fetcher = _Fetcher(connection, address, live, live.kind(runs_code=bool(task.ingestion_program)), out)
        fetcher.fetch_all(display)
    return fetcher.fetched


def _folder_name(submission: Submission) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_@+-]', '_', submission.owner)[:100].lstrip('-@+') or 'user'}-{submission.id}"


@dataclass
class _Fetcher:
    connection: Connection
    address: Address
    live: LiveCompetition
    kind: Kind
    out: Path
    fetched: Fetched = field(default_factory=Fetched)
    _missing: list[str] = field(default_factory=list)  # Besides those that are unfinished.
    _by_upload: dict[tuple[str, str], list[Provenance]] = field(default_factory=lambda: defaultdict(list))

    def fetch_all(self, display: Display) -> None:
        display.stage("Listing the submissions")
        listed = {
            each.id: (each, phase)
            for phase in self.live.phases
            for each in self.connection.each(Submission, "submissions/", phase=phase.id)
        }
        names = {id_: _folder_name(submission) for id_, (submission, _) in listed.items()}
        run_index.mark(self.out, dict.fromkeys(names.values(), "missing"))
        teams = {id_: team for phase in self.live.phases for id_, team in self._teams(phase).items()}
        for done, id_ in enumerate(sorted(listed)):  # An original comes before the runs that were made from it.
            display.count("Fetching", done, len(listed))
            submission, phase = listed[id_]
            name = names[id_]
            try:
                self._fetch_one(name, submission, phase, teams.get(id_))
            except InputError as error:
                if isinstance(error, NoAnswer | TooMany):
                    raise
                self.fetched.problems.append(f"{name} was not fetched. {error}")
                self._missing.append(name)
        self._set_aside_the_deleted(listed.keys())
        self._check_migration([*listed.values()])
        states: dict[str, run_index.State] = dict.fromkeys(self.fetched.runs, "done")
        states |= dict.fromkeys([*self._missing, *self.fetched.unfinished], "missing")
        run_index.mark(self.out, states, drop_the_rest=True)

    def _teams(self, phase: Phase) -> dict[int, str]:
        teams, query = dict[int, str](), dict[str, int]()
        for page in range(2, _MAX_BOARD_PAGES):
            board = self.connection.read(Board, f"phases/{phase.id}/get_leaderboard/", **query)
            teams |= {row.id: row.organization.name for row in board.submissions if row.organization}
            if not board.next:
                break
            query = {"page": page}
        return teams

    def _fetch_one(self, name: str, submission: Submission, phase: Phase, team: str | None) -> None:
        if submission.status == NOT_STARTED and not self.live.auto_run_submissions and self._is_late(submission, phase):
            # While it waits, Codabench migrates nothing.
            self.connection.get(f"submissions/{submission.id}/cancel_submission/")
            self.fetched.notes.append(f"{name} came after the deadline and was never run. It has been cancelled.")
            return
        if not submission.is_over:
            if (
                submission.status != NOT_STARTED
                or not phase.auto_migrate_to_this_phase
                or self.live.auto_run_submissions
            ):
                self.fetched.unfinished.append(name)
            return
        if submission.status == CANCELLED:
            return
        folder = self.out / name
        known = read_provenance(folder)
        with output_folder.staging(self.out) as staged:
            if known and known.status == submission.status and ledger.is_complete(folder):
                upload, uploaded, outdated = known.upload, known.uploaded, tuple[str, ...]()
            else:
                outputs = self.connection.read(Outputs, f"submissions/{submission.id}/get_details/")
                upload = hashlib.sha256(urlsplit(outputs.data_file).path.encode()).hexdigest()[:16]
                uploaded = storage.last_written(outputs.data_file, self.connection.say)
                download_outputs(outputs, submission.status, self.kind, staged, self.connection.say)
                self.fetched.downloaded += 1
                outdated = RESULT_FILES + RAW_FILES + FETCHED_FILES
            relatives = self._by_upload[submission.owner, upload]
            run = lineage.Run(submission, phase, upload, uploaded, team, known)
            provenance = lineage.trace(run, relatives, self.live, self.address.url, self.kind.name)
            relatives.append(provenance)
            if outdated or provenance != known:
                write_provenance(provenance, staged)
                output_folder.publish(staged, folder, outdated)
        self.fetched.runs[name] = provenance
        belongs_on_the_board = (
            phase.auto_migrate_to_this_phase and submission.status == FINISHED and not provenance.set_aside
        )
        if belongs_on_the_board and self.live.board_is_by_choice and not submission.on_leaderboard:
            self.connection.post(f"submissions/{submission.id}/submission_leaderboard_connection/", repeatable=True)
            self.fetched.put_on_the_board += 1

    def _is_late(self, submission: Submission, phase: Phase) -> bool:
        if not phase.end or phase.auto_migrate_to_this_phase or phase.status != "Previous":
            return False
        upload = self.connection.read(Outputs, f"submissions/{submission.id}/get_details/").data_file
        times = submission.created_when, storage.last_written(upload, self.connection.say)
        return max(filter(None, times)) > phase.end

    def _set_aside_the_deleted(self, listed: Collection[int]) -> None:
        """Their folders stay, since Codabench no longer has what is in them."""
        for folder in sorted(path.parent for path in self.out.glob(f"*/{PROVENANCE}")):
            known = read_provenance(folder)
            if known and known.id not in listed:
                self.fetched.notes.append(f"{folder.name} has been deleted from Codabench, so it is not ranked.")
                with output_folder.staging(self.out) as staged:
                    write_provenance(known.model_copy(update={"set_aside": lineage.DELETED}), staged)
                    output_folder.publish(staged, folder)

    def _check_migration(self, listed: list[tuple[Submission, Phase]]) -> None:
        *earlier, last = self.live.phases
        runs = self.fetched.runs
        has_migrated = last.auto_migrate_to_this_phase and last.status != "Next"
        if self.live.auto_run_submissions and (has_migrated or last.status == "Previous"):
            self.fetched.notes.append("Codabench still runs late submissions. `asr-challenge publish` now closes it.")
        if not has_migrated:
            return
        on_the_board = {each.id for each, phase in listed if phase == earlier[-1] and each.on_leaderboard}
        entries = {each.upload: name for name, each in runs.items() if each.id in on_the_board and not each.set_aside}
        final = [each for each in runs.values() if each.phase_number == last.index]
        if waiting := [name for upload, name in entries.items() if upload not in {each.upload for each in final}]:
            self._missing += (f"{name}-migrated" for name in waiting)
        if self.fetched.unfinished:  # Those may be the very runs that are waited for.
            return
        if waiting:
            self.fetched.problems.append(
                f"These leaderboard entries have no run in {last.name}: {first_few(waiting)}. Codabench migrates them "
                "within minutes of the last earlier run's end. If it does not, use Manual Migration on its site."
            )
        scored = {each.upload for each in final if each.status == FINISHED}
        if failed := [
            name for name, each in runs.items() if each in final and not each.set_aside and each.upload not in scored
        ]:
            self.fetched.notes.append(
                f"These failed in {last.name}: {first_few(failed)}. Each one's metrics.json says why. If a worker was "
                "at fault, run them again from Codabench's list of submissions, and fetch again."
            )
