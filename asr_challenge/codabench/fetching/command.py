"""Logs in, and chooses the way to fetch."""

from pathlib import Path

from asr_scoring.interface.messages import InputError

from ...display import Display
from ...store import output_folder
from ...store.provenance import PROVENANCE, read_provenance
from ..api.addresses import Address
from ..api.login import log_in, open_as_organizer
from ..api.replies import Task
from ..record.survey import open_record, survey
from . import from_receipts, without_receipts
from .fetched import Fetched


def fetch(address: Address, out: Path, key: Path | None) -> Fetched:
    connection, user = log_in(address.server, Display().say)
    live = open_as_organizer(connection, user, address)
    with output_folder.locked(out), Display() as display:
        for known in filter(None, (read_provenance(path.parent) for path in out.glob(f"*/{PROVENANCE}"))):
            if known.competition != address.url:  # Neither would know whether the folder has all of the other's runs.
                raise InputError(f"{out} holds runs of {known.competition}. Choose another --out.")
        display.stage("Listing the submissions")
        if record := open_record(address, live, key, out / from_receipts.RECORD):
            return from_receipts.Fetcher(record, survey(connection, live, record), out).fetch_all(display)
        task = connection.read(Task, f"tasks/{live.phases[-1].tasks[0].id}/")
        fetcher = without_receipts.Fetcher(connection, address, live, live.kind(bool(task.ingestion_program)), out)
        fetcher.fetch_all(display)
        return fetcher.fetched
