"""Participants' uploads, which are known by their owner and their place, and are checked against their digest."""

import hashlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ...store.ledger import digest
from ..api import storage
from ..api.connection import Connection, Refused, TooMany
from ..api.replies import Outputs
from .book import Book
from .notes import Ticket

MAX_BYTES = 16 * 2**30  # More than Codabench's usual quota for a user.


def upload_id(user: str, url: str) -> str:
    """A migrated or repeated submission shares it with its original."""
    return hashlib.sha256(f"{user} {urlsplit(url).path}".encode()).hexdigest()[:16]


def download_upload(connection: Connection, book: Book, entry: Ticket, target: Path) -> bool:
    """Says whether Codabench still has it as it was first seen."""
    part = target.with_suffix(".download")
    for ticket in (each for each in book.tickets.values() if each.run.upload == entry.run.upload):
        try:
            url = connection.read(Outputs, f"submissions/{ticket.id}/get_details/").data_file
            with suppress(storage.TooLarge):
                storage.download(url, part, MAX_BYTES, connection.say)
                if digest(part) == entry.digest:
                    part.replace(target)
                    return True
        except TooMany:
            raise
        except Refused:  # It has been deleted.
            continue
        finally:
            part.unlink(missing_ok=True)
    return False
