"""`asr-challenge status`: what is waiting, what has gone wrong, and what `--repair` can do about it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from asr_scoring.interface.messages import InputError, first_few, quoted

from ..display import Display, confirm, one_line
from ..store.provenance import run_name
from . import broker
from .api.addresses import Address
from .api.connection import Connection
from .api.login import log_in, open_as_organizer
from .api.replies import CANCELLED, FAILED, NOT_STARTED, SCORING, LiveCompetition, Outputs, Participant, Submission
from .record.notes import Admission, Again, Receipt, RunId, Ticket
from .record.shared import Record
from .record.survey import Survey, open_record, survey
from .record.uploads import upload_id

PATIENCE = timedelta(minutes=5)  # For a job to reach a worker, and for a result to reach Codabench.
_RUNS_TO_AVERAGE = 20


class Trouble(NamedTuple):
    what: str
    remedy: str = ""  # What --repair will do.
    repair: Callable[[], object] | None = None


@dataclass
class Status:
    facts: dict[str, str] = field(default_factory=dict)
    troubles: list[Trouble] = field(default_factory=list)


def status(address: Address, key: Path | None, repair: bool, again: Sequence[str], yes: bool) -> bool:
    """Says whether nothing needs the organizer's attention."""
    connection, user = log_in(address.server, Display().say)
    live = open_as_organizer(connection, user, address)
    record = open_record(address, live, key)
    if again and not record:
        raise InputError("--again is for a competition on our own workers. Use the list of submissions on Codabench.")
    found = (
        _Examination(record, survey(connection, live, record), again).status() if record else _listed(connection, live)
    )
    listed = connection.each(Participant, "participants/", competition=live.id, status="pending")
    pending = [each.username for each in listed]
    found.facts["Registrations"] = f"{first_few(pending)} to approve on Codabench" if pending else "none to approve"
    lines = [live.title, *(f"{name:<15}{fact}" for name, fact in found.facts.items())]
    lines += (f"{'PROBLEM':<15}{each.what} {each.remedy and f'--repair {each.remedy}.'}" for each in found.troubles)
    print("\n".join(one_line(line).rstrip() for line in lines))
    repairs = [each.repair for each in found.troubles if each.repair]
    if not (record and repairs and (repair or again) and confirm(f"Make these {len(repairs):,} repairs?", yes)):
        return not found.troubles
    for each in repairs:
        each()
    with suppress(broker.BrokerError), broker.connected(record.access.broker_url) as queue:
        broker.tell_the_workers(queue)
    print(f"Repairs made: {len(repairs):,}.")
    return len(repairs) == len(found.troubles)


def _listed(connection: Connection, live: LiveCompetition) -> Status:
    """All that can be told of Codabench's own worker."""
    listed = [each for phase in live.phases for each in connection.each(Submission, "submissions/", phase=phase.id)]
    unfinished = [f"{run_name(each.owner, each.id)} ({each.status})" for each in listed if not each.is_over]
    workers = "Codabench's own, which keep no record. So little can be shown, and nothing repaired"
    return Status({"Workers": workers, "Unfinished": first_few(unfinished) or "none"})


class _Examination:
    def __init__(self, record: Record, found: Survey, again: Sequence[str]) -> None:
        self._record, self._survey, self._book, self._again = record, found, found.book, again
        self._connection, self._now = record.connection, datetime.now(UTC)
        self._jobs: broker.Counts | None = None  # None if the queue cannot be reached.
        self._live_workers: list[str] = []

    def status(self) -> Status:
        book, troubles = self._book, []
        try:
            with broker.connected(self._record.access.broker_url) as queue:
                self._jobs = broker.counts_of(queue, broker.JOBS)
                self._live_workers = [
                    name for name in book.health if broker.counts_of(queue, broker.inbox_of(name)).consumers
                ]
        except broker.BrokerError as error:
            troubles.append(Trouble(str(error)))
        running = {id_: start for id_ in book.unfinished() if (start := book.run(id_).start)}
        waiting = len(book.unfinished()) - len(running)
        times = (
            f"{book.name_of(id_)} on {start.worker} for {_roughly(self._now - start.at)}"
            for id_, start in running.items()
        )
        facts = {
            "Workers": ", ".join(self._live_workers) or ("none is connected" if self._jobs else "unknown"),
            "Running": ", ".join(times) or "nothing",
            "Waiting": f"runs: {waiting:,}; jobs in the queue: {self._jobs.messages if self._jobs else 'unknown'}",
            "Backlog": self._backlog(),
            "Finalists": self._finalists(),
        }
        if repeated := [
            book.name_of(id_) for id_, run in book.runs.items() if run.errors and (run.is_settled or not run.receipt)
        ]:
            facts["Run again"] = f"{first_few(repeated)}, after an organizer_error"
        return Status(facts, [*troubles, *self._of_workers(), *self._of_runs(), *self._of_submissions()])

    def _backlog(self) -> str:
        """By the latest runs' time for each split."""
        book, unfinished = self._book, self._book.unfinished()
        ended = sorted(
            (run.receipt.at, run.start.at, id_)
            for id_, run in book.runs.items()
            if run.receipt and run.start and run.receipt.scores
        )
        well = [name for name in self._live_workers if not book.health[name]]
        if not unfinished or not ended or not well:
            return "unknown, until a worker is running and a run has ended" if unfinished else "none"

        def splits(id_: RunId) -> int:
            return len(book.plan.phases[id_.phase].scoring.splits)

        seconds = median((end - start).total_seconds() / splits(id_) for end, start, id_ in ended[-_RUNS_TO_AVERAGE:])
        starts = [start for id_ in unfinished if (start := book.run(id_).start)]
        done_s = sum(min((self._now - start.at).total_seconds(), seconds * splits(start.run)) for start in starts)
        left_s = (seconds * sum(map(splits, unfinished)) - done_s) / min(len(well), len(unfinished))
        return f"about {_roughly(timedelta(seconds=left_s))}"

    def _finalists(self) -> str:
        book, last = self._book, len(self._book.plan.phases) - 1
        count = len(self._survey.finalists(book.entry_phase(last)))
        if book.plan.phases[last].takes_entries or book.plan.phases[last].start > self._now:
            return f"{count:,} so far"
        lacking = list(map(book.name_of, self._survey.without_a_final_run))
        return f"{count:,}, " + (
            f"with no final run yet for {first_few(lacking)}" if lacking else "all with a final run"
        )

    def _of_workers(self) -> Iterator[Trouble]:
        if self._jobs and not self._live_workers and (self._jobs.messages or self._book.unfinished()):
            yield Trouble("Work is waiting, and no worker is connected. Start one.")
        if self._jobs and self._jobs.consumers > len(self._live_workers):
            yield Trouble(
                "Something that is not one of your workers takes jobs from the queue. If it is Codabench's own worker, "
                "stop it. Otherwise ask the server's administrators for a new password for the queue."
            )
        yield from (
            Trouble(f"{name} takes no runs. {problem}")
            for name in self._live_workers
            if (problem := self._book.health[name])
        )

    def _of_runs(self) -> Iterator[Trouble]:
        book = self._book
        failed = {book.name_of(id_) for id_, run in book.runs.items() if run.receipt and not run.receipt.scores}
        if others := [name for name in self._again if name not in failed]:
            raise InputError(f"--again takes a run that has failed, and {quoted(others[0])} is not one.")
        for id_, run in book.runs.items():
            name, again = book.name_of(id_), partial(self._record.add, Again(run=id_, attempt=run.attempt))
            if run.receipt and (not run.is_settled or name in self._again):
                yield Trouble(
                    f"{name} has the verdict {run.receipt.verdict}. {run.receipt.cause}", "runs it again", again
                )
            elif run.start and not run.receipt and self._jobs and run.start.worker not in self._live_workers:
                what = f"{name} is stuck on {run.start.worker}, which is not connected. It goes on if that returns."
                yield Trouble(what, "gives it to another worker", again)

    def _of_submissions(self) -> Iterator[Trouble]:
        book, found = self._book, self._survey
        for ticket in found.unconfirmed:
            what = (
                f"{ticket.name} reached no worker until {ticket.seen:%Y-%m-%d %H:%M} UTC, after the deadline. "
                f"Codabench dates it {ticket.entered:%Y-%m-%d %H:%M}, but its owner could have changed that."
            )
            yield Trouble(what, "lets it in", partial(self._enter_again, found.listed[ticket.id]))
        for each in found.not_taken_in if self._jobs and not self._jobs.messages and self._live_workers else ():
            is_held_back = each.status == NOT_STARTED and not found.live.auto_run_submissions
            if not is_held_back and each.created_when and self._now - each.created_when > PATIENCE:
                what = f"{run_name(each.owner, each.id)} is lost: its job reached none of your workers."
                yield Trouble(what, "enters it again, with its first time", partial(self._enter_again, each))
        for ticket in book.tickets.values():
            shown, outcome = found.listed.get(ticket.id), book.outcome(ticket)
            if shown and outcome and shown.status != CANCELLED:
                has_scores = isinstance(outcome, Receipt) and bool(outcome.scores)
                known_since = max(ticket.seen, outcome.at) if isinstance(outcome, Receipt) else ticket.seen
                is_shown = bool(shown.scores) and shown.is_over if has_scores else shown.status == FAILED
                if not is_shown and self._now - known_since > PATIENCE:
                    what = f"{ticket.name} has its result, which Codabench does not show."
                    yield Trouble(what, "sends it again", partial(self._show_again, ticket))

    def _enter_again(self, submission: Submission) -> None:
        connection, path = self._connection, f"submissions/{submission.id}"
        upload = upload_id(submission.owner, connection.read(Outputs, f"{path}/get_details/").data_file)
        run = RunId(self._survey.phase_of(submission), upload)
        if run not in self._book.admissions and submission.created_when:
            self._record.add(Admission(run=run, entered=submission.created_when))
        connection.get(f"{path}/cancel_submission/")
        connection.post(f"{path}/re_run_submission/")

    def _show_again(self, ticket: Ticket) -> None:
        self._connection.patch(f"submissions/{ticket.id}/", {"secret": ticket.secret, "status": SCORING})


def _roughly(span: timedelta) -> str:
    minutes = max(0, span.total_seconds()) / 60
    return f"{minutes:,.0f} min" if minutes < 120 else f"{minutes / 60:,.0f} h"
