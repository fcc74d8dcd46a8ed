"""Submits the starting kit, once for each version of the open phase's files, to try the workers."""

import hashlib
from typing import Literal

from asr_scoring.interface.messages import InputError

from ...display import Display
from .. import entering, submit
from ..api.addresses import Address
from ..api.connection import Connection, NoAnswer
from ..api.replies import FINISHED, NOT_STARTED, LiveCompetition
from ..lineage import KIT_TEST
from .changes import TASK_ZIPS
from .wanted import Wanted

PICKUP_S = 15  # An idle worker takes a job at once.
_QUEUED = "Submitted"


def try_the_kit(
    connection: Connection, user: str, wanted: Wanted, live: LiveCompetition, longest_s: float
) -> Literal["passed", "failed", "unknown"]:
    phase = live.open_phase
    own = wanted.document.phases[live.phases.index(phase)] if phase else None
    if not phase or not own or not own.starting_kit:
        print("The starting kit was not tried, since no phase that has one is open.")
        return "unknown"
    zips = filter(None, (own.starting_kit, *(getattr(wanted.task_of(own), kind) for kind in TASK_ZIPS)))
    version = hashlib.sha256(" ".join([wanted.document.docker_image, *map(wanted.label, zips)]).encode())
    file_name = f"{KIT_TEST}-{version.hexdigest()[:10]}.zip"
    with Display() as display:
        earlier = next(filter(entering.still_counts, entering.entered_as(connection, phase, user, file_name)), None)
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
    verdict = submit.report(connection, Address(connection.server, live.id), live, result)
    return "passed" if verdict in ("accepted", "rejected") else "failed"
