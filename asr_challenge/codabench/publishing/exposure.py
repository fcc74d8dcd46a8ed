"""Whether a logged-out visitor can see the queue's password. On Codabench 1.25, the competition's API page has it."""

import hashlib
import json
import re
from pathlib import Path

from ...cache import state_folder
from ..api.connection import Connection, Refused
from ..api.replies import LiveCompetition

EXPLANATION = """\
This server shows the queue's password to anyone who can see the competition, with no login. Whoever has it can send
your workers a job of their own, and so read the private audio and references, or take submissions from the queue.
You can:
- ask the server's administrators to hide `broker_url` from visitors, and then publish again;
- use a Codabench server of your own, and let only your workers' addresses reach its broker's port;
- leave it unpublished, and give its secret link only to people whom you trust with the data.
To publish in spite of the risk, add --accept-exposed-queue."""
WHAT_REMAINS = (
    "Note: even where the queue's password is hidden, Codabench does not keep other accounts' jobs off the queue, and "
    "such a job can read the workers' data. See docs/codabench.md."
)


def is_exposed(connection: Connection, live: LiveCompetition) -> bool:
    """With its secret link, a visitor sees a draft as they would once it is published."""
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
