"""Takes jobs from the queue as they come, and journals them. Of a job, only these four things are ever read."""

import hashlib
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

import kombu
import kombu.exceptions
from pydantic import AwareDatetime, BaseModel, Field

from ..codabench import broker
from ..store.output_folder import write_whole
from .state import State, log

_HEARTBEAT_S = 60
_LOOK_S = 0.1
_MAX_JOB_BYTES = 2**17


class Job(BaseModel):
    id: Annotated[int, Field(gt=0, lt=10**12)]
    secret: UUID = Field(repr=False)
    is_scoring: bool  # Only the second job of a submission has a place to write its page.
    detailed_results_url: str = Field("", repr=False)


class Journaled(BaseModel):
    job: Job
    seen: AwareDatetime


def listen(state: State, is_listening: threading.Event) -> None:
    """Until the broker or the disk fails. A job that is not on the disk by then stays with the broker."""
    with broker.connected(state.record.access.broker_url, _HEARTBEAT_S) as connection:
        jobs = connection.Consumer(broker.JOBS, on_message=lambda each: _journal(each, state), accept=["json"])
        news = connection.Consumer(broker.inbox_of(state.name), on_message=lambda _: state.wake(), no_ack=True)
        jobs.qos(prefetch_count=1)
        with jobs, news:
            state.wake()
            is_listening.set()
            next_heartbeat = time.monotonic()
            while True:
                with suppress(TimeoutError):
                    connection.drain_events(timeout=_LOOK_S)
                if state.for_the_others.is_set():
                    state.for_the_others.clear()
                    broker.tell_the_workers(connection)
                if time.monotonic() > next_heartbeat:
                    next_heartbeat = time.monotonic() + 1
                    connection.heartbeat_check()


def _journal(message: kombu.Message, state: State) -> None:
    try:
        job = Job.model_validate(message.decode()[0][0] if len(message.body) <= _MAX_JOB_BYTES else None)
    except (ValueError, LookupError, TypeError, RecursionError, kombu.exceptions.KombuError):
        log("A message that is no job of Codabench's was dropped.")
    else:
        path = state.jobs / f"{hashlib.sha256(job.model_dump_json().encode()).hexdigest()[:32]}.json"
        if not path.exists():
            write_whole(path, Journaled(job=job, seen=datetime.now(UTC)).model_dump_json().encode())
        state.wake()
    message.ack()
