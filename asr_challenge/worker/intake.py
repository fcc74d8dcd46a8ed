"""A submission's first job: it is confirmed with the server, judged by the rules, and noted in the record."""

from datetime import UTC

from ..codabench.api import storage
from ..codabench.api.connection import Refused
from ..codabench.api.replies import CANCELLED, LiveCompetition, Outputs, Participant, Submission
from ..codabench.record.book import Book
from ..codabench.record.notes import REFUSALS, RunId, Ticket
from ..codabench.record.uploads import MAX_BYTES, upload_id
from ..store.ledger import digest
from .jobs import Journaled
from .state import State, log


class Foreign(Exception):
    """Why a job is dropped."""


def read_submission(state: State, id_: int) -> Submission | None:
    """None if it has been deleted, or is not the organizer's to see."""
    try:
        return state.connection.read(Submission, f"submissions/{id_}/")
    except Refused as error:
        if error.status != 404:
            raise
        return None


def take_in(journaled: Journaled, state: State, book: Book) -> None:
    if journaled.job.id in book.tickets:
        return
    ticket, url = _confirmed(journaled, state, book)
    if not (refusal := ticket.refusal or book.refusal_of(ticket)) and not book.entry_of(ticket.run):
        ticket = _with_its_upload(ticket, url, state)
    ticket = state.add(ticket.model_copy(update={"refusal": refusal or ticket.refusal})).tickets[ticket.id]
    log(f"{ticket.name} is refused. {REFUSALS[ticket.refusal]}." if ticket.refusal else f"{ticket.name} is taken in.")


def _confirmed(journaled: Journaled, state: State, book: Book) -> tuple[Ticket, str]:
    """Also returns the upload's address, as the server gives it."""
    job, connection = journaled.job, state.connection
    live = connection.read(LiveCompetition, f"competitions/{state.record.access.competition}/")
    submission, phases = read_submission(state, job.id), [phase.id for phase in live.phases]
    if not submission or submission.phase not in phases:
        raise Foreign("this competition has no such submission")
    if submission.status == CANCELLED:
        raise Foreign("it was cancelled")
    try:
        team = connection.patch(f"submissions/{job.id}/", {"secret": str(job.secret)}).get("organization")
    except Refused as error:
        if error.status not in (400, 403):
            raise
        raise Foreign("its secret is wrong") from None
    url = connection.read(Outputs, f"submissions/{job.id}/get_details/").data_file
    run = RunId(phases.index(submission.phase), upload_id(submission.owner, url))
    times = book.admissions.get(run, submission.created_when), storage.last_written(url, connection.say)
    listed = connection.each(Participant, "participants/", competition=live.id, user__username=submission.owner)
    is_approved = any((each.username, each.status) == (submission.owner, "approved") for each in listed)
    ticket = Ticket(
        worker=state.name,
        id=job.id,
        secret=str(job.secret),
        run=run,
        user=submission.owner,
        is_organizers=submission.owner in live.organizers,
        team=team if isinstance(team, int) else None,
        file_name=submission.filename,
        entered=min(journaled.seen, max(filter(None, times))).astimezone(UTC),
        seen=journaled.seen,
        refusal=None if is_approved or submission.owner in live.organizers else "not approved",
    )
    return ticket, url


def _with_its_upload(ticket: Ticket, url: str, state: State) -> Ticket:
    """Its owner can replace it at any moment, so its time is that of the bytes that arrive."""
    part = state.uploads / "new.download"
    try:
        written = storage.download(url, part, MAX_BYTES, state.connection.say)
        found = digest(part)
        part.replace(state.upload_path(found))
    except storage.TooLarge:
        return ticket.model_copy(update={"refusal": "too large"})
    finally:
        part.unlink(missing_ok=True)
    return ticket.model_copy(update={"digest": found, "entered": max(ticket.entered, written or ticket.entered)})
