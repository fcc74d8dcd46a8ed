"""The record beside what Codabench lists, for `fetch` and `status`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from asr_scoring.interface.messages import InputError

from ...display import Display
from ...store.provenance import run_name
from ..api.addresses import Address
from ..api.connection import Connection
from ..api.replies import LiveCompetition, Submission
from .access import folder_for, kept_access, lacks_the_key
from .book import Book
from .notes import RunId, Ticket
from .shared import Record


def open_record(address: Address, live: LiveCompetition, key: Path | None, folder: Path | None = None) -> Record | None:
    """None for a competition on Codabench's own worker. `folder` is where to keep the copy."""
    access = kept_access(address, key)
    if not live.is_on_own_workers:
        return None
    if not access:
        raise lacks_the_key(address)
    record = Record(access, folder or folder_for(address) / "record", Display().say)
    if not record.sync().plans:
        raise InputError(
            f"This key opens no settings of {address.url}. Publish again, or give a worker's key with --key."
        )
    return record


@dataclass(frozen=True)
class Survey:
    live: LiveCompetition
    book: Book
    listed: dict[int, Submission]

    def phase_of(self, submission: Submission) -> int:
        return [phase.id for phase in self.live.phases].index(submission.phase or 0)

    def finalists(self, phase: int) -> list[Ticket]:
        """Those of a phase that takes entries. Until a final has begun, by the leaderboard as it is now."""
        is_followed = phase + 1 < len(self.book.plan.phases) and not self.book.plan.phases[phase + 1].takes_entries
        board = self.book.board_at_the_start_of(phase + 1) if is_followed else None
        now = [id_ for id_, each in self.listed.items() if each.on_leaderboard]
        return self.book.finalists(phase, now if board is None else board)

    @property
    def without_a_final_run(self) -> list[RunId]:
        finals = [
            number
            for number, phase in enumerate(self.book.plan.phases)
            if not phase.takes_entries and phase.start <= datetime.now(UTC)
        ]
        wanted = (RunId(n, each.run.upload) for n in finals for each in self.finalists(self.book.entry_phase(n)))
        return [id_ for id_ in wanted if not self.book.run(id_).is_settled]

    @property
    def not_taken_in(self) -> list[Submission]:
        """Those that have not ended, and whose job no worker has had."""
        return [each for id_, each in self.listed.items() if id_ not in self.book.tickets and not each.is_over]

    @property
    def unconfirmed(self) -> list[Ticket]:
        """Entries that are on time by Codabench's word alone."""
        tickets = self.book.tickets.values()
        found = {each.run: each for each in tickets if each.refusal == "unconfirmed" and each.id in self.listed}
        return [each for each in found.values() if each.run not in self.book.entries]

    @property
    def awaited(self) -> list[str]:
        """The names of the runs that could still change the ranking."""
        book, names = self.book, [each.name for each in self.unconfirmed]
        for submission in self.not_taken_in:
            phase = book.plan.phases[self.phase_of(submission)]
            is_late = phase.end and submission.created_when and submission.created_when > phase.end
            if phase.takes_entries and not is_late and submission.owner not in self.live.organizers:
                names.append(run_name(submission.owner, submission.id))
        undecided = (each.run for phase in range(len(book.plan.phases)) for each in book.undecided(phase))
        return [*names, *map(book.name_of, (*undecided, *self.without_a_final_run))]


def survey(connection: Connection, live: LiveCompetition, record: Record) -> Survey:
    """The record is read last, so that it has every submission that Codabench shows as ended."""
    listed = [each for phase in live.phases for each in connection.each(Submission, "submissions/", phase=phase.id)]
    return Survey(live, record.sync(), {each.id: each for each in sorted(listed, key=lambda each: each.id)})
