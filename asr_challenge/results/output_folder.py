"""Writes into a user's folder without losing anything in it.

New files are made whole in a staging folder, and only then moved into place. A file is replaced or removed only if the
folder's ledger shows that we wrote it, and that nobody has changed it since.

.asr-challenge-files.json    the ledger: each file's name and SHA-256
.asr-challenge-new/          the staging folder
"""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from asr_ingestion.interface import remove
from asr_scoring.interface import InputError

LEDGER = ".asr-challenge-files.json"
STAGING = ".asr-challenge-new"
_LOCK_TIMEOUT_S = 3  # A killed run's supervisor lets go a moment after it.

# While files are being moved, a name has two digests: its old one and its new one.
Ledger = dict[str, list[str]]


class InUse(InputError):
    """Another command holds the folder."""


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_ledger(folder: Path) -> Ledger:
    """Empty if there is none, or it is damaged. Then nothing counts as ours."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        files = json.loads((folder / LEDGER).read_bytes())["files"]
        return {name: list(digests) for name, digests in files.items() if name == Path(name).name}
    return {}


def _is_ours(path: Path, ledger: Ledger) -> bool:
    return path.name in ledger and path.is_file() and not path.is_symlink() and digest(path) in ledger[path.name]


def require_replaceable(folder: Path, names: Iterable[str]) -> None:
    ledger = read_ledger(folder)
    for path in (folder / name for name in names):
        if os.path.lexists(path) and not _is_ours(path, ledger):
            cause = "has changed since asr-challenge wrote it"
            if path.name not in ledger:
                cause = f"was not written by asr-challenge, as far as the folder's {LEDGER} shows"
            raise InputError(f"{path} {cause}, so it will not be replaced. Move it, or choose another --out.")


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Makes the folder if need be, and removes it again if nothing was put in it."""
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        give_up = time.monotonic() + _LOCK_TIMEOUT_S
        while not _try_lock(descriptor):
            if time.monotonic() > give_up:
                raise InUse(f"Another run is writing to {folder}. Wait for it, or choose another --out.")
            time.sleep(0.05)
        try:
            yield descriptor
        finally:
            if not existed:
                with suppress(OSError):
                    folder.rmdir()
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder within `folder`, which must be locked."""
    remove(folder / STAGING)
    (folder / STAGING).mkdir()
    try:
        yield folder / STAGING
    finally:
        remove(folder / STAGING)


def publish(staged: Path, folder: Path, outdated: Iterable[str] = ()) -> None:
    """Moves the staged files into `folder`, and removes our earlier files whose names match an `outdated` pattern."""
    new = _ledger_of(staged)
    require_replaceable(folder, new)
    old, patterns = read_ledger(folder), list(outdated)
    stale = [name for name in old if name not in new and any(fnmatchcase(name, pattern) for pattern in patterns)]
    meanwhile = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    afterwards = {name: digests for name, digests in (old | new).items() if name not in stale}
    for name, ledger in (".meanwhile", meanwhile), (".afterwards", afterwards):
        (staged / name).write_text(json.dumps({"format": 2, "files": ledger}, indent=1), encoding="utf-8")
    for path in staged.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())  # Some file systems only now say that they are full.
    # From here on nothing needs room.
    folder.mkdir(exist_ok=True)
    (staged / ".meanwhile").replace(folder / LEDGER)
    for name in new:
        (staged / name).replace(folder / name)
    for name in stale:
        if _is_ours(folder / name, old):
            (folder / name).unlink()
    (staged / ".afterwards").replace(folder / LEDGER)


def withdraw(folder: Path) -> None:
    """Removes what we wrote in a folder, and the folder if that was all."""
    if ledger := read_ledger(folder):
        for name in ledger:
            if _is_ours(folder / name, ledger):
                (folder / name).unlink()
        (folder / LEDGER).unlink()
        with suppress(OSError):
            folder.rmdir()


def _ledger_of(staged: Path) -> Ledger:
    return {path.name: [digest(path)] for path in sorted(staged.iterdir())}


def numbered(base: Path) -> Iterator[Path]:
    """runs/mine, runs/mine-2, runs/mine-3 and so on."""
    yield base
    yield from (base.with_name(f"{base.name}-{number}") for number in count(2))


def claim(folder: Path) -> bool:
    """Makes the folder, unless it is there. Of two commands that try at once, one succeeds."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


class Destination:
    """Where a quick command's files go: --out, or else a default folder that holds no other result."""

    def __init__(self, out: Path | None, default: Path) -> None:
        self.folder = out or default
        self._is_default = out is None

    @contextmanager
    def writing(self, outdated: Iterable[str] = ()) -> Iterator[Path]:
        """Gives the folder to write in. Afterwards the files are in `self.folder`."""
        if not self._is_default:
            with locked(self.folder), staging(self.folder) as staged:
                yield staged
                publish(staged, self.folder, outdated)
            return
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=STAGING, dir=self.folder.parent) as temporary:
            yield Path(temporary)
            new = _ledger_of(Path(temporary))
            for folder in numbered(self.folder):
                holds_this_result = read_ledger(folder) == new and all(_is_ours(folder / name, new) for name in new)
                if holds_this_result or claim(folder):
                    break
            self.folder = folder
            if not holds_this_result:
                publish(Path(temporary), folder)
