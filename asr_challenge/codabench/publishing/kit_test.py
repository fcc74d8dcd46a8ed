"""Submits the starting kit, once for each version of the open phase's files, to try the workers."""

import hashlib
from typing import Literal

from asr_scoring.interface.messages import InputError

from ...display import Display
from ...store.provenance import KIT_TEST
from .. import entering, submit
from ..api.addresses import Address
from ..api.connection import Connection, NoAnswer
from ..api.replies import FINISHED, NOT_STARTED, LiveCompetition, Submission
from ..record.shared import Record
from .changes import TASK_ZIPS
from .wanted import Wanted

PICKUP_S = 15  # An idle worker takes a job at once.
_QUEUED = "Submitted"


def try_the_kit(
    connection: Connection, user: str, wanted: Wanted, live: LiveCompetition, longest_s: float, record: Record | None
) -> Literal["passed", "failed", "unknown"]:
    phase = live.open_phase
    own = wanted.document.phases[live.phases.index(phase)] if phase else None
    if not phase or not own or not own.starting_kit:
        print("The starting kit was not tried, since no phase that has one is open.")
        return "unknown"
    zips = filter(None, (own.starting_kit, *(getattr(wanted.task_of(own), kind) for kind in TASK_ZIPS)))
    version = hashlib.sha256(" ".join([wanted.document.docker_image, *map(wanted.label, zips)]).encode())
    file_name = f"{KIT_TEST}-{version.hexdigest()[:10]}.zip"

    def counts(each: Submission) -> bool:
        has_no_receipt = record and each.is_over and each.id not in record.book.tickets
        return entering.still_counts(each) and not has_no_receipt

    with Display() as display:
        earlier = next(filter(counts, entering.entered_as(connection, phase, user, file_name)), None)
        if earlier and earlier.status == FINISHED:
            print(f"The starting kit has run on these files, as submission {earlier.id}.")
            return "passed"
        try:
            if not earlier:
                entering.require_room(connection, phase)
            kit = wanted.folder / own.starting_kit
            id_ = earlier.id if earlier else entering.enter(connection, phase, user, kit, file_name, None, display)
        except NoAnswer:
            raise
        except InputError as error:
            print(f"The starting kit was not tried. {error}")
            return "unknown"
        display.say(f"Trying the starting kit, as submission {id_}.")
        result = entering.follow(connection, id_, live.columns, display, min(PICKUP_S, longest_s))
        if not result.is_over and result.status != _QUEUED:
            result = entering.follow(connection, id_, live.columns, display, longest_s - PICKUP_S)
    if not result.is_over:
        state = "is waiting for a worker" if result.status in (NOT_STARTED, _QUEUED) else "is still running"
        print(f"The starting kit {state}. Give the same command again to see how it ends.")
        return "unknown"
    if record and id_ not in record.sync().tickets:
        print(
            "Codabench's own worker has taken the starting kit. Stop that worker, and remove the data from its folder."
        )
        return "failed"
    verdict = submit.report(connection, Address(connection.server, live.id), live, result)
    return "passed" if verdict in ("accepted", "rejected") else "failed"
