"""Reads and adds to a record, and keeps a copy of it in a folder.

<folder>/<id>.note        a sealed note, by the id of its file on Codabench. Those ids give the notes their order
<folder>/<key>.outputs    a run's sealed outputs
"""

import hashlib
import io
import threading
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from pydantic import TypeAdapter, ValidationError

from asr_scoring.interface.messages import InputError

from ...store.output_folder import write_whole
from ..api import storage
from ..api.connection import Connection, Say
from ..api.replies import Dataset
from .access import Access
from .book import Book
from .notes import Note, Receipt

_TYPE = "competition_bundle"  # The one type that Codabench's buttons for deleting unused files leave alone.
_KNOWN_IN_A_ROW = 5  # After these, a listing has nothing new.
_MAX_OUTPUTS_BYTES = 2**30


class BrokenSeal(InputError):
    """Outputs are not those that their receipt names."""


class Record:
    """Several threads may use it."""

    def __init__(self, access: Access, folder: Path, say: Say) -> None:
        self.access, self._folder = access, folder
        self.connection = Connection(access.server, say, access.token)
        self._seal, self._lock = Fernet(access.key), threading.Lock()
        self._prefix = f"asr-record-{access.competition}-"
        self._form: TypeAdapter[Note] = TypeAdapter(Note)
        folder.mkdir(parents=True, exist_ok=True)
        self._notes = {int(path.stem): self._open(path.read_bytes()) for path in folder.glob("[0-9]*.note")}
        self.book = self._new_book()

    def sync(self) -> Book:
        with self._lock:
            # The oldest first, so that an interruption leaves no gap behind a note that is known.
            for id_, sealed in sorted(self._new_notes()):
                note = self._open(sealed)
                write_whole(self._folder / f"{id_}.note", sealed)
                self._notes[id_], self._is_stale = note, True
            if self._is_stale:
                self.book = self._new_book()
            return self.book

    def add(self, note: Note) -> Book:
        sealed = self._seal.encrypt(note.model_dump_json().encode()).decode()
        storage.reserve(self.connection, _TYPE, self._prefix + note.kind, "note.zip", size=1, description=sealed)
        return self.sync()

    def _new_notes(self) -> Iterator[tuple[int, bytes]]:
        known, size = 0, 20 if self._notes else 200
        for each in self.connection.each(Dataset, "datasets/", _type="bundle", search=self._prefix, page_size=size):
            known = known + 1 if each.id in self._notes else 0
            if known == _KNOWN_IN_A_ROW:
                return
            if not known:
                yield each.id, (each.description or "").encode()

    def _open(self, sealed: bytes) -> Note | None:
        """None for what someone without the key has written."""
        try:
            return self._form.validate_json(self._seal.decrypt(sealed))
        except InvalidToken:
            return None
        except ValidationError:
            raise InputError("The competition's record is from a later version of asr-challenge. Upgrade.") from None

    def _new_book(self) -> Book:
        self._is_stale = False
        return Book(note for _, note in sorted(self._notes.items()) if note)

    def store_outputs(self, folder: Path) -> str:
        """Returns the key for their receipt."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.iterdir()):
                archive.write(path, path.name)
        (sealed := self._folder / "new.outputs").write_bytes(self._seal.encrypt(packed.getvalue()))
        name = f"asr-outputs-{self.access.competition}"
        key = storage.upload(self.connection, sealed, _TYPE, name, lambda *_: None, "sealed.zip")
        sealed.replace(self._path_of(key))
        return key

    def outputs(self, receipt: Receipt) -> dict[str, bytes]:
        path = self._path_of(receipt.outputs)
        if not path.exists():
            url = f"{self.access.server}/datasets/download/{receipt.outputs}/"
            storage.download(url, part := path.with_suffix(".part"), _MAX_OUTPUTS_BYTES, self.connection.say)
            part.replace(path)
        with suppress(InvalidToken), zipfile.ZipFile(io.BytesIO(self._seal.decrypt(path.read_bytes()))) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
            if {name: hashlib.sha256(data).hexdigest() for name, data in files.items()} == receipt.files:
                return files
        path.unlink()
        raise BrokenSeal(
            f"Its outputs on Codabench fail their receipt. The worker {receipt.worker} has the true {path.name} in its "
            f"state folder; copy that into {self._folder}."
        )

    def _path_of(self, key: str) -> Path:
        return self._folder / f"{key}.outputs"
