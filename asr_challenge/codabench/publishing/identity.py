"""Which competition on the server is this file's. Each import makes a new one, so none may be imported twice."""

import time
from datetime import UTC, datetime, timedelta

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import label_key

from ...display import Display
from .. import entering
from ..api import storage
from ..api.addresses import Address
from ..api.connection import Connection, NoAnswer
from ..api.replies import FAILED, FINISHED, Dataset, Import, Listed, LiveCompetition
from ..pages import mark_of
from .wanted import Wanted

_LONGEST_IMPORT = timedelta(minutes=15)


def find(connection: Connection, wanted: Wanted, new: bool) -> LiveCompetition | None:
    """It has the file's title, or its terms have the mark of the file's name. With `new`, only the title counts."""
    ids = [each.id for each in connection.each(Listed, "competitions/", mine="true")]
    own = [connection.read(LiveCompetition, f"competitions/{id_}/") for id_ in ids]
    titled = [each for each in own if label_key(each.title) == label_key(wanted.document.title)]
    marked = [each for each in own if mark_of(wanted.competition) in (each.terms or "") and not new]
    fitting = [each for each in titled if each in marked] or titled or marked
    urls = ", ".join(Address(connection.server, each.id).url for each in fitting)
    if len(fitting) > 1:
        raise InputError(f"Several of your competitions fit this file: {urls}. Say which to update, with --to.")
    if fitting and not titled and all(phase.status == "Previous" for phase in fitting[0].phases):
        raise InputError(
            f"{urls} came from a file of this name, but has another title and is over. To update it, give its address "
            "after --to. To leave it as it is and make another, give --new."
        )
    return fitting[0] if fitting else None


def import_bundle(connection: Connection, wanted: Wanted, display: Display) -> int:
    """Returns the new competition's id. While the import runs, the uploaded bundle shows that it does."""
    name = f"{wanted.document.title[:150]}, being imported"
    for dataset in connection.each(Dataset, "datasets/", _type="bundle"):
        is_recent = dataset.created_when and datetime.now(UTC) - dataset.created_when < _LONGEST_IMPORT
        if is_recent and (dataset.name or "").startswith(name):
            raise InputError(
                "An earlier `publish` was cut short, and Codabench may still be importing its bundle. Try again in a "
                "few minutes; after 15 it is imported anew."
            )
    key = storage.upload(connection, wanted.bundle, "competition_bundle", name, display.transfer(wanted.bundle.name))
    display.stage("Codabench is importing the bundle")
    status_id = connection.send("PUT", f"datasets/completed/{key}/", repeatable=False)["status_id"]
    give_up = time.monotonic() + _LONGEST_IMPORT.total_seconds()
    while time.monotonic() < give_up:
        state = connection.read(Import, f"competitions/{status_id}/creation_status/")
        if state.status in (FINISHED, FAILED):
            storage.discard(connection, key)
            if not state.resulting_competition:
                raise InputError(f"Codabench could not import the bundle: {state.details or 'it gives no reason'}")
            return state.resulting_competition
        time.sleep(2 * entering.FIRST_PAUSE_S)
    raise NoAnswer("Codabench has not finished importing the bundle. Give the same command again later.")
