"""Who a row of Codabench's export belongs to.

Version 1.25 names it <user>-<submission id>, and later ones <user>-<submission id>-<queue>. Both names may hold hyphens
and digits, so one row can have several readings. The rows together settle it: their ids differ, and
their queue is usually the same.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few

_ID = re.compile(r"(?<=.)-([0-9]{1,15})(?=-|$)")

Reading = tuple[str, int]  # The user and the submission's id.


def users_and_ids(path: Path, names: Sequence[str]) -> list[Reading]:
    by_queue = [{name[at.end() + 1 :]: (name[: at.start()], int(at[1])) for at in _ID.finditer(name)} for name in names]
    if unreadable := [name for name, readings in zip(names, by_queue, strict=True) if not readings]:
        raise InputError(f"{path}: the row {first_few(unreadable)} is not named <user>-<submission id>.")
    common = sorted(set(by_queue[0]).intersection(*by_queue), key=len)
    worded = [
        [reading for queue, reading in readings.items() if re.match(r"\d*[^\d-]", queue)] for readings in by_queue
    ]
    attempts = [[readings[queue] for readings in by_queue] for queue in common if re.search(r"[^\d-]", queue)]
    if all(worded):  # A competition may have had several queues.
        attempts.append([readings[0] for readings in worded])
    attempts += ([readings[queue] for readings in by_queue] for queue in common)
    for attempt in attempts:
        if len({id_ for _, id_ in attempt}) == len(set(names)):
            return attempt
    raise InputError(
        f"{path}: its rows, such as {first_few(names)}, do not show whose they are. Rank the folders that "
        "`asr-challenge fetch` writes instead."
    )
