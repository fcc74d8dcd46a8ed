"""Gives a competition its key, and its workers their settings."""

from pathlib import Path

from asr_scoring.interface.messages import InputError

from ..api.addresses import Address
from ..api.connection import Connection
from ..api.replies import LiveCompetition, Queue, Submission
from ..record.access import Access, folder_for, kept_access, lacks_the_key
from ..record.notes import Plan
from ..record.shared import Record


def has_submissions(connection: Connection, live: LiveCompetition, of_participants: bool) -> bool:
    listed = (each for phase in live.phases for each in connection.each(Submission, "submissions/", phase=phase.id))
    return any(not of_participants or each.owner not in live.organizers for each in listed)


def require_a_way_on(connection: Connection, live: LiveCompetition, plan: Plan | None, key: Path | None) -> None:
    """Before anything changes. Runs of the two kinds of worker cannot be ranked together."""
    address = Address(connection.server, live.id)
    if live.is_on_own_workers != bool(plan) and has_submissions(connection, live, of_participants=True):
        worker = "asr-challenge" if live.is_on_own_workers else "codabench"
        raise InputError(
            f"{address.url} has entries, so it must stay on the kind of worker that ran them. Set `worker: {worker}` "
            "in the competition file."
        )
    is_sealed = live.is_on_own_workers and (live.published or has_submissions(connection, live, of_participants=False))
    if plan and not kept_access(address, key) and is_sealed:
        raise lacks_the_key(address)


def open_record(connection: Connection, user: str, live: LiveCompetition, queue: Queue | None) -> Record:
    """The first time, it makes the key. The record stays with that organizer's account, whoever publishes later."""
    address = Address(connection.server, live.id)
    kept = kept_access(address, None)
    if not (broker_url := (queue and queue.broker_url) or (kept and kept.broker_url)):
        raise InputError(f"The queue of {address.url} is not one of yours, so its owner must give this command.")
    access = kept or Access(server=address.server, competition=live.id, account=user, token="", broker_url=broker_url)
    token = connection.token if access.account == user else access.token
    access = access.model_copy(update={"broker_url": broker_url, "token": token})
    access.write(folder_for(address))
    return Record(access, folder_for(address) / "record", connection.say)


def send_the_plan(record: Record, plan: Plan) -> None:
    if [each.model_dump_json() for each in record.sync().plans[-1:]] != [plan.model_dump_json()]:
        record.add(plan)
