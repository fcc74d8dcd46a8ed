"""Writes into a user's folder without losing anything in it.

New files are made whole in a staging folder, and only then moved into place. A file is replaced or removed only if the
folder's ledger shows that we wrote it, and that nobody has changed it since.

.asr-challenge-new/          the staging folder
.asr-challenge-lock          on Windows, while a command holds the folder
"""

import os
import secrets
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

from filelock import lock_descriptor

from asr_ingestion.interface import remove
from asr_scoring.interface.messages import InputError

from .ledger import LEDGER, Ledger, is_ours, marks_in, read_ledger, recorded_marks, write_ledger

STAGING = ".asr-challenge-new"
LOCK = ".asr-challenge-lock"
_LOCK_TIMEOUT_S = 3  # A killed run's supervisor lets go a moment after it.

_held: dict[Path, int] = {}  # The folders that this process has locked.


class InUse(InputError):
    """Another command holds the folder."""


def write_whole(path: Path, data: bytes) -> None:
    """It is there whole or not at all, even after a loss of power. Only one thread may write it at a time."""
    with (part := path.with_name(f".{path.name}.part")).open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    part.replace(path)


def start_of(path: Path | str, size: int) -> bytes:
    with open(path, "rb") as file:
        return file.read(min(size, os.fstat(file.fileno()).st_size))  # Python would set aside all of `size`.


def require_replaceable(folder: Path, names: Iterable[str]) -> None:
    ledger = read_ledger(folder)
    for path in (folder / name for name in names):
        require_movable(path)
        if os.path.lexists(path) and not is_ours(path, ledger):
            cause = "has changed since asr-challenge wrote it"
            if not recorded_marks(path, ledger):
                cause = f"was not written by asr-challenge, as far as the folder's {LEDGER} shows"
            raise InputError(f"{path} {cause}, so it will not be replaced. Move it, or choose another --out.")


def require_movable(path: Path) -> None:
    """Windows replaces no file that is open or read-only. Finding that out halfway would leave half of each result."""
    if not path.is_file():
        return
    if not path.stat().st_mode & stat.S_IWUSR:
        raise InputError(f"{path} is read-only, so it will not be replaced. Move it, or choose another --out.")
    move(path, path)  # It changes nothing, but is refused as any other move would be.


def move(source: Path, target: Path) -> None:
    try:
        source.rename(target)
    except PermissionError:
        raise InputError(
            f"{source} cannot be moved or replaced. If a program such as Excel has it open, close it and try again. "
            "Or choose another --out."
        ) from None


@contextmanager
def locked(folder: Path, wait_s: float = _LOCK_TIMEOUT_S) -> Iterator[int]:
    """Makes the folder if need be, and removes it again if nothing was put in it.

    Gives the lock's descriptor. On Linux and macOS, a child that inherits it keeps the folder locked while it lives.
    """
    if folder.resolve() in _held:
        yield _held[folder.resolve()]
        return
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    is_held = False
    try:
        with _opened_for_locking(folder) as descriptor:
            give_up = time.monotonic() + wait_s
            while not lock_descriptor(descriptor, blocking=False):
                if time.monotonic() >= give_up:
                    raise InUse(f"Another run is writing to {folder}. Wait for it, or choose another --out.")
                time.sleep(0.05)
            is_held, _held[folder.resolve()] = True, descriptor
            yield descriptor
    finally:
        _held.pop(folder.resolve(), None)
        if is_held and not existed:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _opened_for_locking(folder: Path) -> Iterator[int]:
    """Windows cannot open a folder, so there a file in it stands for it."""
    if sys.platform == "win32":
        descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT)
    else:
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
        with suppress(OSError):
            (folder / LOCK).unlink()  # Windows refuses this while another command has it open, as it must.


@contextmanager
def staging(folder: Path, name: str = STAGING) -> Iterator[Path]:
    """An empty folder within `folder`, which must be locked unless no other command can have that `name`."""
    remove(folder / name)
    (folder / name).mkdir()
    try:
        yield folder / name
    finally:
        remove(folder / name)


def publish(staged: Path, folder: Path, outdated: Iterable[str] = ()) -> None:
    """Moves the staged files into `folder`, and removes our earlier files whose names match an `outdated` pattern."""
    new = _ledger_of(staged)
    require_replaceable(folder, new)
    old, patterns = read_ledger(folder), list(outdated)
    stale = [name for name in old if name not in new and any(fnmatchcase(name, pattern) for pattern in patterns)]
    to_remove = [folder / name for name in stale if is_ours(folder / name, old)]
    for path in (folder / LEDGER, *to_remove):
        require_movable(path)
    meanwhile = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    afterwards = {name: digests for name, digests in (old | new).items() if name not in stale}
    for name, ledger in (".meanwhile", meanwhile), (".afterwards", afterwards):
        write_ledger(staged / name, ledger)
    for path in staged.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())  # Some file systems only now say that they are full.
    # From here on nothing needs room.
    folder.mkdir(exist_ok=True)
    (staged / ".meanwhile").replace(folder / LEDGER)
    for path in to_remove:  # First, since where letter case does not count, a new file may take the same place.
        path.unlink()
    for name in new:
        (staged / name).replace(folder / name)
    (staged / ".afterwards").replace(folder / LEDGER)


def withdraw(folder: Path) -> None:
    """Removes what we wrote in a folder, and the folder if that was all."""
    if ledger := read_ledger(folder):
        for name in ledger:
            if is_ours(folder / name, ledger):
                (folder / name).unlink()
        (folder / LEDGER).unlink()
        with suppress(OSError):
            folder.rmdir()


def _ledger_of(staged: Path) -> Ledger:
    return {name: [mark] for name, mark in marks_in(staged).items()}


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
        # Files that were made in one of tempfile's folders would stay closed to other users on Windows.
        with staging(self.folder.parent, f"{STAGING}-{secrets.token_hex(8)}") as staged:
            yield staged
            new = _ledger_of(staged)
            for folder in numbered(self.folder):
                holds_this_result = read_ledger(folder) == new and all(is_ours(folder / name, new) for name in new)
                if holds_this_result or claim(folder):
                    break
            self.folder = folder
            if not holds_this_result:
                publish(staged, folder)
