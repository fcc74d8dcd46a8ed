"""The risks of Codabench's own worker, which runs any job that reaches its queue."""

import hashlib
import json
import re
from pathlib import Path

from ...cache import state_folder
from ..api.connection import Connection, Refused
from ..api.replies import LiveCompetition

EXPLANATION = """\
Codabench's own worker runs any job that reaches its queue, and gives it the private data. Any user of the server can
put one there, and version 1.25 also shows the queue's password to every visitor. You can:
- set `worker: asr-challenge` in the competition file. Our worker runs only your own programs, and needs no acceptance;
- leave it unpublished, on a server whose users you all trust with the data and with your machines.
To publish in spite of the risk, add --accept-exposed-queue."""


def is_exposed(connection: Connection, live: LiveCompetition) -> bool:
    """Whether a visitor sees the queue's password. With its secret link, they see a draft as if it were public."""
    query = {} if live.published or not live.secret_key else {"secret_key": live.secret_key}
    try:
        seen = Connection(connection.server, connection.say).get(f"competitions/{live.id}/", **query)
    except Refused as error:
        if error.status in (401, 403, 404):
            return False
        raise
    return bool(re.search(r"amqps?://[^\"/@:]*:[^\"/@]+@", json.dumps(seen)))


def _acceptance(connection: Connection, live: LiveCompetition) -> Path:
    which = f"{connection.server} {live.id} {live.secret_key}"
    return state_folder() / "accepted-queues" / hashlib.sha256(which.encode()).hexdigest()[:32]


def note_acceptance(connection: Connection, live: LiveCompetition) -> None:
    """So that a later update from this computer does not take a running competition down."""
    path = _acceptance(connection, live)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def was_accepted(connection: Connection, live: LiveCompetition) -> bool:
    return _acceptance(connection, live).exists()
