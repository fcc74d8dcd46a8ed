"""Takes the next run from the record, and adds its receipt."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from asr_ingestion.interface import remove
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.results import NotScored

from ..codabench.api.replies import CANCELLED, RUNNING
from ..codabench.record.book import Book
from ..codabench.record.notes import REFUSALS, Receipt, RunId, Start, Ticket
from ..codabench.record.uploads import download_upload
from ..running.containers.engine import Engine
from ..store.ledger import marks_in
from ..store.run import read_run
from .contained import ContainedRun
from .intake import read_submission
from .reporting import set_status
from .state import State, log

MAX_INTERRUPTIONS = 10  # Of one attempt. A submission might be what takes the worker down.
_AFTER_TEST_AUDIO = ("pass2", "pass1", "ingestion", "cancelled")
_LOOK_FOR_AN_UPLOAD_AGAIN_S = 600


class Runner:
    def __init__(self, state: State, data: Path) -> None:
        self._state, self._data = state, data
        self._not_before: dict[RunId, float] = {}

    def candidates(self, book: Book) -> list[RunId]:
        """A run that this worker had begun comes first."""
        starts = {id_: book.run(id_).start for id_ in book.unfinished()}
        own = [id_ for id_, start in starts.items() if start and start.worker == self._state.name]
        free = [id_ for id_, start in starts.items() if not start]
        return [id_ for id_ in own + free if self._not_before.get(id_, 0) <= time.monotonic()]

    def run(self, id_: RunId, book: Book) -> Receipt | None:
        """None if another worker has taken it, or only another has its upload."""
        state, entry, attempt = self._state, book.entry_of(id_), book.run(id_).attempt
        assert entry
        upload = state.upload_path(entry.digest)
        if not upload.exists() and not download_upload(state.connection, book, entry, upload):
            self._not_before[id_] = time.monotonic() + _LOOK_FOR_AN_UPLOAD_AGAIN_S
            log(f"{book.name_of(id_)} is left to the worker that has its upload. Codabench no longer has it.")
            return None
        if not book.run(id_).start:
            book = state.add(Start(worker=state.name, run=id_, attempt=attempt, at=datetime.now(UTC)))
        start = book.run(id_).start
        if not start or (start.worker, start.attempt) != (state.name, attempt):
            return None
        folder = state.work / f"{id_.phase}-{id_.upload}-{attempt}"
        contained = ContainedRun(Engine(), book.plan, id_.phase, self._data, folder, state.work / "containers")
        if not contained.outputs.exists():  # Otherwise only its receipt was left to add.
            self._make_outputs(contained, id_, entry, book)
        receipt = self._receipt(start, entry, contained.outputs, book)
        state.add(receipt)
        log(f"{book.name_of(id_)} has the verdict {receipt.verdict}. {receipt.cause}".strip())
        for path in state.work.iterdir():
            remove(path)
        return receipt

    def _make_outputs(self, contained: ContainedRun, id_: RunId, entry: Ticket, book: Book) -> None:
        """Nothing that happens on Codabench stops a final run."""
        own_tickets = book.run(id_).tickets if id_ == entry.run else []

        def is_cancelled() -> bool:
            with suppress(InputError):  # The run goes on while the server is down.
                found = [read_submission(self._state, ticket.id) for ticket in own_tickets]
                return bool(found) and all(each and each.status == CANCELLED for each in found)
            return False

        if contained.count_this_start() > MAX_INTERRUPTIONS:
            contained.fail(
                NotScored("organizer_error", "worker", "The worker stopped again and again during this run.")
            )
        elif is_cancelled():
            contained.fail(NotScored("failed", "phase", "It was cancelled."))
        elif own_tickets and book.has_failed_too_often(entry):
            contained.fail(NotScored("failed", "phase", f"It was not run. {REFUSALS['too many failures']}."))
        else:
            log(f"{book.name_of(id_)} is running.")
            for ticket in book.run(id_).tickets:
                with suppress(InputError):
                    if (submission := read_submission(self._state, ticket.id)) and not submission.is_over:
                        set_status(self._state, ticket, RUNNING)
            contained.run(self._state.upload_path(entry.digest), is_cancelled)

    def _receipt(self, start: Start, entry: Ticket, outputs: Path, book: Book) -> Receipt:
        metrics, scores = read_run(outputs).metrics, outputs / "scores.json"
        failure = next((reason for reason in metrics["reasons"] if "stage" in reason), None)
        return Receipt(
            worker=start.worker,
            run=start.run,
            attempt=start.attempt,
            at=datetime.now(UTC),
            competition=self._state.record.access.address.url,
            submission=entry.id,
            user=entry.user,
            seen=entry.seen,
            digest=entry.digest or "",
            verdict=metrics["verdict"],
            cause=failure["message"].partition("\n")[0][:300] if failure else "",
            heard_test_audio=bool(book.plan.phases[start.run.phase].ingestion)
            and (not failure or failure["stage"] in _AFTER_TEST_AUDIO),
            scores=json.loads(scores.read_bytes()) if scores.exists() else {},
            files=marks_in(outputs),
            outputs=self._state.record.store_outputs(outputs),
        )
