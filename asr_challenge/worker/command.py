"""The worker's three threads: one listens to the queue, one is the desk, and the main one runs submissions."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from asr_scoring.interface.messages import InputError

from .. import competition
from ..codabench.record.access import folder_for, read_access
from ..codabench.record.notes import Health
from ..codabench.worker_folder import DATA, SETTINGS
from ..store import output_folder
from . import desk, health, jobs
from .runner import Runner
from .state import State, log

FIRST_PAUSE_S, LONGEST_PAUSE_S = 2, 300  # After a failure. It doubles while the failure lasts.
SYNC_S = 300  # With no news, the record is read this often.
QUIET_S = 3  # With --until-idle. Codabench takes a moment to send a second job.


def serve(folder: Path, until_idle: bool) -> bool:
    """`folder` is the one that `publish` wrote. It ends only with `until_idle`, and says whether all went well."""
    access = read_access(folder)
    own = folder_for(access.address) / "worker"
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with output_folder.locked(own):
            state = State(access, own)
            log(f"The worker {state.name} serves {access.address.url}, and keeps its files in {own}.")
            return _Service(state, folder.resolve()).run(until_idle)
    except output_folder.InUse:
        raise InputError(f"A worker for {access.address.url} is running here already. One is enough.") from None


class _Service:
    def __init__(self, state: State, folder: Path) -> None:
        self._state, self._data = state, folder / DATA
        self._competition = competition.load(str(folder / SETTINGS))
        self._runner = Runner(state, self._data)
        self._is_listening, self._desk_is_clear = threading.Event(), threading.Event()
        self._failures: dict[str, str] = {}  # By thread, while each lasts.
        self._put_off: list[str] = []
        self._has_had_a_fault = False

    def run(self, until_idle: bool) -> bool:
        for name, step in ("queue", self._listen), ("desk", self._attend):
            threading.Thread(target=self._repeat, args=(name, step, lambda: False), daemon=True).start()
        self._repeat("runner", self._run_one, self._is_over if until_idle else lambda: False)
        return not self._failures and not self._put_off

    def _repeat(self, name: str, step: Callable[[], None], is_over: Callable[[], bool]) -> None:
        """Each step can be repeated from any point, so the answer to every failure is to wait and try again."""
        pause_s = FIRST_PAUSE_S
        while not is_over():
            try:
                step()
            except Exception as error:
                self._failures[name] = str(error) if isinstance(error, InputError | OSError) else repr(error)
                log(f"{self._failures[name]} Trying again in {pause_s} s.")
                time.sleep(pause_s)
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
            else:
                self._failures.pop(name, None)
                pause_s = FIRST_PAUSE_S

    def _is_over(self) -> bool:
        book = self._state.record.book
        is_idle = self._is_listening.is_set() and self._desk_is_clear.is_set() and not self._runner.candidates(book)
        return bool(self._failures) or (is_idle and time.monotonic() - self._state.last_activity > QUIET_S)

    def _listen(self) -> None:
        try:
            jobs.listen(self._state, self._is_listening)
        except InputError:
            if not self._is_listening.is_set():
                raise
            log("The connection to the queue broke.")
        finally:
            self._is_listening.clear()

    def _attend(self) -> None:
        state = self._state
        self._desk_is_clear.clear()
        state.for_the_desk.clear()
        self._put_off, known = desk.attend(state), self._put_off
        for cause in (each for each in self._put_off if each not in known):
            log(cause)
        self._desk_is_clear.set()
        state.for_the_runner.set()
        starts = desk.finals_to_begin(state.record.book).values()
        state.for_the_desk.wait(min([SYNC_S, *((start - datetime.now(UTC)).total_seconds() for start in starts)]))

    def _run_one(self) -> None:
        state = self._state
        state.for_the_runner.wait(1)
        state.for_the_runner.clear()
        book = state.record.book
        if book.plans and (self._runner.candidates(book) or book.health.get(state.name) != "" or self._has_had_a_fault):
            self._require_health()
            book = state.record.sync()
            for id_ in self._runner.candidates(book)[:1]:
                receipt = self._runner.run(id_, book)
                self._has_had_a_fault = bool(receipt and receipt.verdict == "organizer_error")
                state.wake()

    def _require_health(self) -> None:
        state, book = self._state, self._state.record.book
        problem = health.problem_of(book.plan, self._competition, self._data, state.work, self._has_had_a_fault)
        if book.health.get(state.name) != problem:
            state.add(Health(worker=state.name, problem=problem))
        if problem:
            raise InputError(f"This worker takes no runs. {problem}")
        self._has_had_a_fault = False
