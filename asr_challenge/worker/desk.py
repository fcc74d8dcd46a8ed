"""All that must not wait for a run of many hours: new jobs, finished results, and the start of a final."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from asr_scoring.interface.messages import InputError

from ..codabench.api.connection import NoAnswer, Refused, TooMany
from ..codabench.api.replies import LiveCompetition, Submission
from ..codabench.record.book import Book
from ..codabench.record.notes import Board
from . import intake, reporting
from .jobs import Journaled
from .state import State, log

_LONGEST_REFUSED = timedelta(days=1)  # Then a job is given up, and `status` shows its submission as lost.


def attend(state: State) -> list[str]:
    """Returns why some submissions have to wait. Its owner can make the server fail on one, which holds up no other."""
    if not (book := state.record.sync()).plans:
        raise InputError("The competition's record has no settings yet. Give `asr-challenge publish` again.")
    _note_the_board(state, book)
    journaled = {path: Journaled.model_validate_json(path.read_bytes()) for path in state.jobs.glob("*.json")}
    waiting: dict[int, Exception] = {}
    for path, each in sorted(journaled.items(), key=lambda item: item[1].seen):
        with _putting_off(each.job.id, waiting):
            _deal_with(each, state)
        is_hopeless = isinstance(waiting.get(each.job.id), Refused) and datetime.now(UTC) - each.seen > _LONGEST_REFUSED
        if each.job.id not in waiting or is_hopeless:
            path.unlink()
    for ticket, mark in reporting.still_to_report(state, state.record.book):
        with _putting_off(ticket.id, waiting):
            reporting.ask_for_the_second_job(ticket, state)
        if ticket.id not in waiting:
            mark.touch()
    return [f"Submission {id_} has to wait. {cause}" for id_, cause in waiting.items()]


def _deal_with(journaled: Journaled, state: State) -> None:
    try:
        if journaled.job.is_scoring:
            reporting.show_the_result(journaled.job, state, state.record.sync())
        else:
            intake.take_in(journaled, state, state.record.book)
    except intake.Foreign as cause:
        log(f"A job for submission {journaled.job.id} was dropped: {cause}.")


@contextmanager
def _putting_off(submission: int, waiting: dict[int, Exception]) -> Iterator[None]:
    try:
        yield
    except (NoAnswer, TooMany):  # These are not about one submission.
        raise
    except (InputError, OSError) as error:
        waiting[submission] = error


def finals_to_begin(book: Book) -> dict[int, datetime]:
    finals = {number: phase.start for number, phase in enumerate(book.plan.phases) if not phase.takes_entries}
    return {number: start for number, start in finals.items() if book.board_at_the_start_of(number) is None}


def _note_the_board(state: State, book: Book) -> None:
    for number, start in finals_to_begin(book).items():
        if start <= datetime.now(UTC):
            live = state.connection.read(LiveCompetition, f"competitions/{state.record.access.competition}/")
            listed = state.connection.each(Submission, "submissions/", phase=live.phases[book.entry_phase(number)].id)
            state.add(Board(phase=number, start=start, submissions=[each.id for each in listed if each.on_leaderboard]))
