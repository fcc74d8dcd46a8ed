"""Fetches what Codabench's own worker has stored. Nothing shows whether that is what really ran."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.settings import Kind

from ...display import Display
from ...store import ledger, output_folder, run_index
from ...store.provenance import PROVENANCE, Provenance, read_provenance, run_name, write_provenance
from ...store.run_folder import FETCHED_FILES, RAW_FILES, RESULT_FILES
from ..api import storage
from ..api.addresses import Address
from ..api.connection import Connection, NoAnswer, TooMany
from ..api.replies import CANCELLED, FINISHED, LiveCompetition, Outputs, Phase, Submission
from . import lineage
from .fetched import Fetched, teams_on_the_boards
from .outputs import download_outputs


@dataclass
class Fetcher:
    connection: Connection
    address: Address
    live: LiveCompetition
    kind: Kind
    out: Path
    fetched: Fetched = field(default_factory=Fetched)
    _missing: list[str] = field(default_factory=list)  # Besides those that are unfinished.
    _by_upload: dict[tuple[str, str], list[Provenance]] = field(default_factory=lambda: defaultdict(list))

    def fetch_all(self, display: Display) -> None:
        listed = {
            each.id: (each, phase)
            for phase in self.live.phases
            for each in self.connection.each(Submission, "submissions/", phase=phase.id)
        }
        names = {id_: run_name(submission.owner, id_) for id_, (submission, _) in listed.items()}
        run_index.mark(self.out, dict.fromkeys(names.values(), "missing"))
        teams = {id_: team.name for id_, team in teams_on_the_boards(self.connection, self.live).items()}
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

    def _fetch_one(self, name: str, submission: Submission, phase: Phase, team: str | None) -> None:
        if not submission.is_over:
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
