"""Undoes all that Pass 2 wrote: its folders are copied beforehand, and afterwards emptied and filled from the copy.

Every file is replaced, whether or not it was changed. Anything else would show Pass 1 which were.

saved/<number>/    the copy of each folder, in the output folder, which the submission cannot reach
"""

import errno
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..failures import RunFailure
from ..job import UsersComputer
from ..machine import procfs
from ..removal import remove
from .private_view import PrivateView
from .traces import walk, write_out

SAVED = "saved"
_WORTH_WRITING_OUT_BYTES = 2**26


class Snapshot:
    """Use it only while none of the submission's processes is alive. It can be taken up again after a crash."""

    def __init__(self, folders: Sequence[Path], output: Path) -> None:
        self._folders = folders
        self._whole, self._partial = output / SAVED, output / f"{SAVED}.part"
        self._mounts = {mount.path for mount in procfs.mounts()}  # Any within the folders are read-only.

    def exists(self) -> bool:
        return self._whole.exists()

    def size(self) -> int:
        """In bytes."""
        return sum({(each.st_dev, each.st_ino): each.st_size for each in self._files()}.values())

    def save(self) -> None:
        remove(self._partial)
        self._partial.mkdir(mode=0o700)
        self._copy_all([(folder, self._partial / str(number)) for number, folder in enumerate(self._folders)])
        self._partial.rename(self._whole)
        if any(status.st_nlink > 1 for status in self._files()):
            self.restore()  # A hard link would let Pass 2 write to a file that is outside these folders too.

    def restore(self) -> None:
        if not all(map(self._empty, self._folders)):
            raise RunFailure(
                "pass2", "What the model wrote in Pass 2 could not be removed before Pass 1.", cause="leftovers"
            )
        self._copy_all([(self._whole / str(number), folder) for number, folder in enumerate(self._folders)])

    def _files(self) -> list[os.stat_result]:
        found = (status for folder in self._folders for _, status in walk(str(folder), self._mounts, open_up=True))
        return [status for status in found if stat.S_ISREG(status.st_mode)]

    def _empty(self, folder: Path) -> bool:
        """The folder itself goes too if it can, since its size would show how many entries it once had."""
        above_mounts = {parent for mount in self._mounts for parent in Path(mount).parents}
        if folder not in above_mounts and remove(folder):
            return True
        with suppress(PermissionError):  # A /tmp that belongs to another user cannot have been closed.
            folder.chmod(0o700)
        entries = [path for path in folder.iterdir() if str(path) not in self._mounts]
        return all(self._empty(path) if path in above_mounts else remove(path) for path in entries)

    def _copy_all(self, pairs: Sequence[tuple[Path, Path]]) -> None:
        for source, target in pairs:
            try:
                copied_bytes = self._copy(str(source), str(target))
            except OSError as error:
                if error.errno == errno.ENAMETOOLONG:
                    raise RunFailure(
                        "pass2", "Setup or the trial nested its folders too deeply to copy.", cause="too_large"
                    ) from None
                raise
            if copied_bytes > _WORTH_WRITING_OUT_BYTES:
                write_out(str(target))  # Or the kernel would do it while the model is being timed.

    def _copy(self, source: str, target: str) -> int:
        """Keeps modes, times and links. Sockets are left out, since nothing listens on them any more."""
        made, copied_bytes = [], 0
        first_copies: dict[tuple[int, int], str] = {}
        for path, status in walk(source, self._mounts, open_up=True):
            copy, identity = target + path.removeprefix(source), (status.st_dev, status.st_ino)
            if stat.S_ISDIR(status.st_mode):
                Path(copy).mkdir(mode=0o700, exist_ok=True)
            elif stat.S_ISLNK(status.st_mode):
                os.symlink(os.readlink(path), copy)
            elif stat.S_ISFIFO(status.st_mode):
                os.mkfifo(copy)
            elif not stat.S_ISREG(status.st_mode):
                continue
            elif status.st_nlink > 1 and first_copies.setdefault(identity, copy) != copy:
                os.link(first_copies[identity], copy)
            else:
                shutil.copyfile(path, copy)
                copied_bytes += status.st_size
            made.append((copy, status))
        for copy, status in reversed(made):  # A folder comes after all that is in it.
            with suppress(PermissionError):
                if not stat.S_ISLNK(status.st_mode):
                    os.chmod(copy, status.st_mode & 0o1777)
                os.utime(copy, ns=(status.st_mtime_ns, status.st_mtime_ns), follow_symlinks=False)
        return copied_bytes


def of_setup(computer: UsersComputer) -> Snapshot | None:
    """The copy that spares later runs their setup, if one is wanted."""
    if not computer.setup_copy:
        return None
    Path(computer.setup_copy).mkdir(exist_ok=True)
    folders = [Path(computer.workspace), *PrivateView(Path(computer.private_view), (), ()).replacements.values()]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    return Snapshot(folders, Path(computer.setup_copy))


def discard(output: Path) -> None:
    """The copy is renamed first, so that half of one never passes for a whole one."""
    partial = output / f"{SAVED}.part"
    remove(partial)
    with suppress(FileNotFoundError):
        (output / SAVED).rename(partial)
    remove(partial)
