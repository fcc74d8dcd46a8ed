"""Shows results on Codabench. Only the scores and the public page go there in the clear.

A worker says that a submission is ready to be scored. Codabench answers with a second job, which any worker may get.
"""

import hmac
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from asr_scoring.interface.results import NotScored, Result, write_result

from ..codabench.api import storage
from ..codabench.api.connection import Refused, TooMany
from ..codabench.api.replies import CANCELLED, FAILED, FINISHED, SCORING, Outputs
from ..codabench.record.book import Book
from ..codabench.record.notes import REFUSALS, Receipt, Refusal, Ticket
from .intake import Foreign, read_submission
from .jobs import Job
from .state import State, log

_PAGE = "detailed_results.html"


def set_status(state: State, ticket: Ticket, status: str) -> None:
    state.connection.patch(f"submissions/{ticket.id}/", {"secret": ticket.secret, "status": status})


def still_to_report(state: State, book: Book) -> Iterator[tuple[Ticket, Path]]:
    """Each with the mark to make afterwards.

    The record names one worker for each result, since Codabench would keep scores that it is sent twice.
    """
    done = set(state.reported.iterdir())
    for ticket in book.tickets.values():
        run = book.run(ticket.run)
        mark = state.reported / f"{ticket.id}-{0 if ticket.refusal else run.attempt}"
        if run.reporters.get(ticket.id, ticket.worker) == state.name and mark not in done and book.outcome(ticket):
            yield ticket, mark


def ask_for_the_second_job(ticket: Ticket, state: State) -> None:
    submission = read_submission(state, ticket.id)
    if submission and submission.status not in (SCORING, FINISHED, CANCELLED):
        set_status(state, ticket, SCORING)
        state.last_activity = time.monotonic()


def show_the_result(job: Job, state: State, book: Book) -> None:
    connection, ticket = state.connection, book.tickets.get(job.id)
    if not ticket or not hmac.compare_digest(ticket.secret, str(job.secret)) or not (outcome := book.outcome(ticket)):
        raise Foreign("the record has no result for it")
    submission = read_submission(state, job.id)
    if not submission or submission.status == CANCELLED:
        raise Foreign("it was cancelled or deleted")
    kept_at = connection.read(Outputs, f"submissions/{job.id}/get_details/").detailed_result or ""
    if not kept_at or urlsplit(job.detailed_results_url)[:3] != urlsplit(kept_at)[:3]:
        raise Foreign("its place for the page is not the one that the server names")
    try:
        storage.put(job.detailed_results_url, _page(outcome, ticket, state, book), "text/html", connection.say)
    except TooMany:
        raise
    except Refused:
        log(f"{ticket.name} gets no page, since the address for it has expired.")
    scores = outcome.scores if isinstance(outcome, Receipt) else {}
    set_status(state, ticket, FINISHED if scores else FAILED)  # Only a Finished run's scores get a place on the board.
    if scores and not submission.scores:
        connection.post(f"upload_submission_scores/{job.id}/", {"secret": ticket.secret, "scores": scores})
    is_final = not book.plan.phases[ticket.run.phase].takes_entries
    if (
        scores
        and is_final
        and book.plan.submission_rule.startswith("Add")
        and ticket == book.run(ticket.run).tickets[0]
    ):
        connection.post(f"submissions/{job.id}/submission_leaderboard_connection/", repeatable=True)
    log(f"{ticket.name} is shown on Codabench.")


def _page(outcome: Receipt | Refusal, ticket: Ticket, state: State, book: Book) -> bytes:
    if isinstance(outcome, Receipt):
        return state.record.outputs(outcome)[_PAGE]
    failure = NotScored("failed", "phase", f"It was not run. {REFUSALS[outcome]}.")
    with TemporaryDirectory() as folder:
        write_result(Result(book.plan.phases[ticket.run.phase].scoring.settings, failure=failure), Path(folder), False)
        return Path(folder, _PAGE).read_bytes()
