"""Fetches a competition that ran on our own workers. The record decides, and Codabench's lists are only compared.

<out>/<user>-<id>/               a run folder
<out>/uploads/<user>-<id>.zip    each entry's upload
<out>/.asr-challenge-record/     a copy of the record
"""

from contextlib import suppress
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few
from asr_scoring.interface.results import NotScored, Result, write_result

from ...display import Display
from ...store import ledger, output_folder, run_index
from ...store.provenance import (
    BASELINE,
    LATE,
    NO_RECEIPT,
    ORGANIZERS_OWN,
    PROVENANCE,
    Provenance,
    read_provenance,
    run_name,
    write_provenance,
)
from ...store.run_folder import FETCHED_FILES, RAW_FILES, RESULT_FILES
from ..api import storage
from ..api.connection import NoAnswer, Refused, TooMany
from ..api.replies import FAILED, FINISHED, Outputs, Submission
from ..record.notes import REFUSALS, Receipt, RunId, Ticket
from ..record.shared import Record
from ..record.survey import Survey
from ..record.uploads import download_upload
from .fetched import Fetched, teams_on_the_boards

RECORD = ".asr-challenge-record"
UPLOADS = "uploads"


class Fetcher:
    def __init__(self, record: Record, survey: Survey, out: Path) -> None:
        self._record, self._survey, self._book, self._out = record, survey, survey.book, out
        self._fetched = Fetched()
        self._phases = survey.book.plan.phases
        entry_phases = (number for number, phase in enumerate(self._phases) if phase.takes_entries)
        self._finalists = {each.run for number in entry_phases for each in survey.finalists(number)}
        self._known = {path.parent.name: read_provenance(path.parent) for path in out.glob(f"*/{PROVENANCE}")}
        self._team_names = {team.id: team.name for team in teams_on_the_boards(record.connection, survey.live).values()}

    def fetch_all(self, display: Display) -> Fetched:
        fetched, book = self._fetched, self._book
        # A final run keeps the name of its folder, even if Codabench makes a submission for it afterwards.
        names = {
            RunId(each.phase_number, each.upload): name for name, each in self._known.items() if each and each.receipt
        }
        receipts = {
            names.get(id_) or book.name_of(id_): run.receipt
            for id_, run in book.runs.items()
            if run.receipt and run.is_settled
        }
        run_index.mark(self._out, dict.fromkeys(receipts, "missing"))
        missing = []
        for done, (name, receipt) in enumerate(receipts.items()):
            display.count("Fetching", done, len(receipts))
            try:
                self._fetch_run(name, receipt)
            except (NoAnswer, TooMany):
                raise
            except InputError as error:
                fetched.problems.append(f"{name} was not fetched. {error}")
                missing.append(name)
        self._keep_uploads(display)
        self._list_what_was_not_run()
        for id_, run in book.runs.items():
            if run.receipt and not run.is_settled:
                fetched.problems.append(
                    f"{book.name_of(id_)} ended in organizer_error. {run.receipt.cause} Once that is mended, give "
                    "`asr-challenge status --repair`."
                )
        fetched.unfinished = [name for name in self._survey.awaited if name not in missing]
        states: dict[str, run_index.State] = dict.fromkeys(fetched.runs, "done")
        states |= dict.fromkeys(fetched.unfinished, "awaited")
        run_index.mark(self._out, states | dict.fromkeys(missing, "missing"), drop_the_rest=True)
        return fetched

    def _fetch_run(self, name: str, receipt: Receipt) -> None:
        entry, tickets = self._book.entry_of(receipt.run), self._book.run(receipt.run).tickets
        assert entry
        shown = [self._survey.listed[each.id] for each in tickets if each.id in self._survey.listed]
        submission = next((each for each in shown if each.on_leaderboard), shown[0] if shown else None)
        is_final, is_finalist = receipt.run != entry.run, entry.run in self._finalists
        set_aside = ""
        if entry.is_organizers:
            set_aside = BASELINE if entry == self._book.baseline(entry.run.phase) else ORGANIZERS_OWN
        elif not self._book.is_on_time(entry):
            set_aside = LATE
        elif not is_finalist and (is_final or self._book.plan.submission_rule != "Force_Best"):
            set_aside = REFUSALS["not a finalist"] if receipt.verdict == "accepted" or is_final else ""
        provenance = self._provenance(name, entry, receipt.run.phase, submission, set_aside).model_copy(
            update={
                "id": submission.id if submission else tickets[0].id if tickets else entry.id,
                "status": FINISHED if receipt.scores else FAILED,
                "original_id": entry.id,
                "receipt": receipt.files,
                "upload_digest": receipt.digest,
                "is_finalist": is_finalist,
            }
        )
        known = self._known.get(name)
        is_here = known and known.receipt == receipt.files and ledger.is_complete(self._out / name)
        if provenance != known or not is_here:
            with output_folder.staging(self._out) as staged:
                for file_name, data in self._record.outputs(receipt).items():
                    (staged / file_name).write_bytes(data)
                self._publish(name, provenance, staged)
            self._fetched.downloaded += not is_here
        self._fetched.runs[name] = provenance
        if submission and provenance.is_last_phase and is_finalist:
            with suppress(Refused):  # Its owner can make the server fail on it.
                self._look_for_planted_outputs(name, submission)

    def _provenance(
        self, name: str, ticket: Ticket, phase: int, shown: Submission | None, set_aside: str
    ) -> Provenance:
        known = self._known.get(name)
        team = self._team_names.get(ticket.team or 0) or (known and known.team) or f"Organization {ticket.team}"
        return Provenance(
            competition=self._record.access.address.url,
            track=self._phases[phase].scoring.settings.kind,
            id=ticket.id,
            phase=self._phases[phase].name,
            phase_number=phase,
            is_last_phase=phase == len(self._phases) - 1,
            status=FAILED,
            user=ticket.user,
            team=team if ticket.team else None,
            file_name=ticket.file_name,
            upload=ticket.run.upload,
            uploaded=None,
            original_id=None,
            submitted=ticket.entered,
            late=set_aside == LATE,
            set_aside=set_aside,
            board={each.column_key: each.score for each in shown.scores} if shown and shown.on_leaderboard else None,
        )

    def _publish(self, name: str, provenance: Provenance, staged: Path) -> None:
        write_provenance(provenance, staged)
        output_folder.publish(staged, self._out / name, RESULT_FILES + RAW_FILES + FETCHED_FILES)

    def _look_for_planted_outputs(self, name: str, submission: Submission) -> None:
        """Our workers leave Codabench's own places for outputs empty."""
        connection = self._record.connection
        stored = connection.read(Outputs, f"submissions/{submission.id}/get_details/")
        if any(
            storage.has_contents(url, connection.say)
            for url in (stored.prediction_result, stored.scoring_result)
            if url
        ):
            self._fetched.notes.append(
                f"Someone has stored outputs for {name} on Codabench that have no receipt. They were refused, and its "
                "folder has those that the worker made."
            )

    def _keep_uploads(self, display: Display) -> None:
        (folder := self._out / UPLOADS).mkdir(exist_ok=True)
        entries, gone = self._book.entries.values(), []
        wanted = [each for each in entries if not each.is_organizers and not (folder / f"{each.name}.zip").exists()]
        for done, entry in enumerate(wanted):
            display.count("Fetching the uploads", done, len(wanted))
            if not download_upload(self._record.connection, self._book, entry, folder / f"{entry.name}.zip"):
                gone.append(entry.name)
        if gone:
            self._fetched.notes.append(
                f"Codabench no longer has the upload of {first_few(gone)}. Each worker that took it in or ran it has "
                "it in its state folder, as uploads/<the upload_digest of its submission.json>.zip."
            )

    def _list_what_was_not_run(self) -> None:
        """Each gets a folder that says why, so that `rank` can name it."""
        book, listed = self._book, self._survey.listed
        refused = [(each, why) for each in book.tickets.values() if isinstance(why := book.outcome(each), str)]
        causes = [(each, REFUSALS[why]) for each, why in refused if not each.is_organizers or each.id in listed]
        unknown = [
            each for each in listed.values() if each.id not in book.tickets and (each.scores or each.on_leaderboard)
        ]
        for ticket, cause in (*causes, *((self._as_listed(each), NO_RECEIPT) for each in unknown)):
            if ticket.is_organizers and not listed[ticket.id].on_leaderboard:
                continue
            provenance = self._provenance(ticket.name, ticket, ticket.run.phase, listed.get(ticket.id), cause)
            if provenance != self._known.get(ticket.name) or not ledger.is_complete(self._out / ticket.name):
                with output_folder.staging(self._out) as staged:
                    failure = NotScored("failed", "phase", f"It was not run. {cause}.")
                    write_result(
                        Result(self._phases[ticket.run.phase].scoring.settings, failure=failure), staged, False
                    )
                    self._publish(ticket.name, provenance, staged)
            self._fetched.runs[ticket.name] = provenance
        if names := [run_name(each.owner, each.id) for each in unknown]:
            self._fetched.notes.append(f"{first_few(names)} has scores that no worker of yours gave, and was refused.")

    def _as_listed(self, submission: Submission) -> Ticket:
        """For one that no worker has seen."""
        assert submission.created_when
        return Ticket(
            worker="",
            id=submission.id,
            secret="",
            run=RunId(self._survey.phase_of(submission), ""),
            user=submission.owner,
            is_organizers=False,
            team=None,
            file_name=submission.filename,
            entered=submission.created_when,
            seen=submission.created_when,
        )
