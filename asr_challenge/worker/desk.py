"""All that must not wait for a run of many hours: new jobs, finished results, and the start of a final."""

from datetime import UTC, datetime

from asr_scoring.interface.messages import InputError

from ..codabench.api.connection import NoAnswer, TooMany
from ..codabench.api.replies import LiveCompetition, Submission
from ..codabench.record.book import Book
from ..codabench.record.notes import Board
from . import intake, reporting
from .jobs import Journaled
from .state import State, log


def attend(state: State) -> None:
    """Raises if something is left to try again. One job that cannot be dealt with holds up no other."""
    if not (book := state.record.sync()).plans:
        raise InputError("The competition's record has no settings yet. Give `asr-challenge publish` again.")
    _note_the_board(state, book)
    journaled = {path: Journaled.model_validate_json(path.read_bytes()) for path in state.jobs.glob("*.json")}
    failure = None
    for path, each in sorted(journaled.items(), key=lambda item: item[1].seen):
        try:
            if each.job.is_scoring:
                reporting.show_the_result(each.job, state, state.record.sync())
            else:
                intake.take_in(each, state, state.record.book)
        except intake.Foreign as cause:
            log(f"A job for submission {each.job.id} was dropped: {cause}.")
        except (NoAnswer, TooMany):
            raise
        except (InputError, OSError) as error:
            failure = InputError(f"Submission {each.job.id} has to wait. {error}")
            continue
        path.unlink()
    reporting.ask_for_second_jobs(state, state.record.book)
    if failure:
        raise failure


def finals_to_begin(book: Book) -> dict[int, datetime]:
    finals = {number: phase.start for number, phase in enumerate(book.plan.phases) if not phase.takes_entries}
    return {number: start for number, start in finals.items() if book.board_at_the_start_of(number) is None}


def _note_the_board(state: State, book: Book) -> None:
    for number, start in finals_to_begin(book).items():
        if start <= datetime.now(UTC):
            live = state.connection.read(LiveCompetition, f"competitions/{state.record.access.competition}/")
            listed = state.connection.each(Submission, "submissions/", phase=live.phases[book.entry_phase(number)].id)
            state.add(Board(phase=number, start=start, submissions=[each.id for each in listed if each.on_leaderboard]))
