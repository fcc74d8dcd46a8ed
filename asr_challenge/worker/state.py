"""What a worker keeps on its disk, and shares among its threads.

name          tells it from other workers, and lasts through restarts
jobs/         each job, from before the broker is told that it arrived until it has been dealt with
record/       its copy of the competition's record
uploads/      each upload that it has seen or run, by its digest
reported/     a mark for each result that it has told Codabench of
work/         the run in progress
"""

import re
import secrets
import socket
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from ..codabench.record.access import Access
from ..codabench.record.book import Book
from ..codabench.record.notes import Note
from ..codabench.record.shared import Record
from ..display import one_line
from ..store.output_folder import write_whole


def log(text: str) -> None:
    print(one_line(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} {text}"), flush=True)


class State:
    def __init__(self, access: Access, folder: Path) -> None:
        self.jobs, self.uploads, self.reported, self.work = (
            folder / name for name in ("jobs", "uploads", "reported", "work")
        )
        for each in self.jobs, self.uploads, self.reported, self.work:
            each.mkdir(exist_ok=True)
        if not (folder / "name").exists():
            host = re.sub(r"[^A-Za-z0-9-]", "-", socket.gethostname())[:40]
            write_whole(folder / "name", f"{host}-{secrets.token_hex(2)}".encode())
        self.name = (folder / "name").read_text(encoding="ascii")
        self.record = Record(access, folder / "record", log)
        self.connection = self.record.connection
        self.for_the_desk, self.for_the_runner, self.for_the_others = (threading.Event() for _ in range(3))
        self.last_activity = time.monotonic()

    def wake(self) -> None:
        self.last_activity = time.monotonic()
        self.for_the_desk.set()
        self.for_the_runner.set()

    def add(self, note: Note) -> Book:
        book = self.record.add(note)
        self.for_the_others.set()
        self.wake()
        return book

    def upload_path(self, digest: str | None) -> Path:
        return self.uploads / f"{digest}.zip"
