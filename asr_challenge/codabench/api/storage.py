"""Files go to and from Codabench's storage by signed URLs. Those are secrets too, so no message shows one."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

import requests

from asr_scoring.interface.messages import InputError

from .connection import TIMEOUT_S, Connection, Refused, Say, new_session, with_retries
from .replies import Dataset, Upload

_HOST = "Codabench's storage"
_BLOCK_BYTES = 2**20

Progress = Callable[[int, int], None]  # Bytes done, and in all.


class _Body:
    """Its length lets requests send a Content-Length, without which S3 takes no upload."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self._path, self._progress = path, progress

    def __len__(self) -> int:
        return self._path.stat().st_size

    def __iter__(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block
                self._progress(file.tell(), len(self))


class TooLarge(InputError):
    """A download has been given up."""


def reserve(connection: Connection, kind: str, name: str, file_name: str, size: int, description: str = "") -> Upload:
    """Makes a dataset whose file is empty."""
    wanted = {"type": kind, "name": unique(name), "description": description, "file_size": size}
    made = connection.post("datasets/", {**wanted, "file_name": file_name, "request_sassy_file_name": file_name})
    return connection.parse(Upload, made)


def upload(connection: Connection, path: Path, kind: str, name: str, progress: Progress, file_name: str = "") -> str:
    """Returns the new dataset's key. It is not yet marked as complete."""
    place = reserve(connection, kind, name, file_name or path.name, path.stat().st_size)
    try:
        put(place.sassy_url, _Body(path, progress), "application/zip", connection.say)
    except BaseException:
        discard(connection, place.key)
        raise
    return place.key


def put(url: str, body: _Body | bytes, content_type: str, say: Say) -> None:
    def send() -> requests.Response:
        # Azure's storage needs the second header, and S3 ignores it.
        headers = {"Content-Type": content_type, "x-ms-blob-type": "BlockBlob"}
        return new_session().put(url, body, headers=headers, timeout=TIMEOUT_S, allow_redirects=False)

    _require_success(with_retries(send, _HOST, repeatable=True, say=say))


def unique(name: str) -> str:
    """No two of a user's datasets may have one name."""
    return f"{name} ({secrets.token_hex(4)})"


def complete(connection: Connection, key: str) -> None:
    """Not for a bundle, which this would import each time that it is sent."""
    connection.send("PUT", f"datasets/completed/{key}/", repeatable=True)


def discard(connection: Connection, key: str) -> None:
    """It frees the user's quota, and is worth neither waiting nor an error."""
    with suppress(InputError):
        listing = connection.send("GET", "datasets/", repeatable=False, query={"key": key})
        for item in listing["results"] if isinstance(listing, dict) else listing:
            if (dataset := connection.parse(Dataset, item)).key == key:
                connection.send("DELETE", f"datasets/{dataset.id}/", repeatable=False)


def download(url: str, target: Path, max_bytes: int, say: Say) -> datetime | None:
    """Returns when it was last written."""

    def send() -> requests.Response:
        with new_session().get(url, stream=True, timeout=TIMEOUT_S) as reply, target.open("wb") as file:
            for block in reply.iter_content(_BLOCK_BYTES) if reply.ok else ():
                if file.tell() + len(block) > max_bytes:
                    raise TooLarge(f"A download is larger than the limit of {max_bytes // 2**20:,} MB.")
                file.write(block)
            return reply

    _require_success(reply := with_retries(send, _HOST, repeatable=True, say=say))
    return _last_modified(reply)


def last_written(url: str, say: Say) -> datetime | None:
    """By the storage's own clock."""
    return _last_modified(_first_byte(url, say))


def has_contents(url: str, say: Say) -> bool:
    reply = _first_byte(url, say)
    return reply.ok and reply.headers.get("Content-Length") != "0"


def _first_byte(url: str, say: Say) -> requests.Response:
    """A URL is signed for GET alone, so HEAD cannot be used."""

    def send() -> requests.Response:
        with new_session().get(url, headers={"Range": "bytes=0-0"}, stream=True, timeout=TIMEOUT_S) as reply:
            return reply

    return with_retries(send, _HOST, repeatable=True, say=say)


def _last_modified(reply: requests.Response) -> datetime | None:
    written = reply.headers.get("Last-Modified")
    return parsedate_to_datetime(written) if written else None


def _require_success(reply: requests.Response) -> None:
    if reply.status_code >= 300:
        raise Refused(f"{_HOST} refused a transfer (HTTP {reply.status_code}).", reply.status_code)
