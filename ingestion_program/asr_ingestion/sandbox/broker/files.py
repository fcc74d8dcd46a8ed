"""Changes to a file that Landlock does not judge: its mode, its times and, before Linux 6.2, its length."""

import errno
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..linux import kernel
from ..linux.notifications import WORKING_FOLDER, Request

_DO_NOT_FOLLOW = 0x100  # AT_SYMLINK_NOFOLLOW
_TWO_TIMES_BYTES = 32


@dataclass(frozen=True)
class OwnFiles:
    folders: Collection[Path]  # Where the stage may write.
    new_folders: Callable[[], Iterable[Path]] = tuple  # Those that it may have made since, outside these.

    def include(self, real_path: str) -> bool:
        return self._lies_in(real_path, self.folders) or self._lies_in(real_path, self.new_folders())

    @staticmethod
    def _lies_in(real_path: str, folders: Iterable[Path]) -> bool:
        return f"{real_path}/".startswith(tuple(f"{folder}/" for folder in folders))

    def change_mode_or_times(self, request: Request) -> None:
        """On any other file the call seems to succeed, since programs make such calls in passing."""
        first, second, third, fourth = request.arguments[:4]
        folder, address, value, flags = {
            "chmod": (WORKING_FOLDER, first, second, 0),
            "fchmod": (first, 0, second, 0),
            "fchmodat": (first, second, third, 0),
            "fchmodat2": (first, second, third, fourth),
            "utimensat": (first, second, third, fourth),
        }[request.call]
        with _held(request.path(folder, address), follow=not flags & _DO_NOT_FOLLOW) as held:
            if not self.include(os.readlink(held)):
                pass
            elif request.call == "utimensat":
                times = request.memory(value, _TWO_TIMES_BYTES).ljust(_TWO_TIMES_BYTES, b"\0") if value else None
                kernel.call("utimensat", WORKING_FOLDER, held.encode(), times, 0)
            else:
                os.chmod(held, value & 0o1777)  # Never set-user-id or set-group-id.
        request.succeed()

    def truncate(self, request: Request) -> None:
        address, length = request.arguments[:2]
        with _held(request.path(WORKING_FOLDER, address), follow=True) as held:
            if not self.include(os.readlink(held)):
                raise OSError(errno.EACCES, "not the submission's own file")
            with open(os.open(held, os.O_WRONLY | os.O_NONBLOCK), "wb") as file:  # A lease must not hold us up.
                file.truncate(length)
        request.succeed()


@contextmanager
def _held(path: str, follow: bool) -> Iterator[str]:
    """A link that leads to this very file, whatever the submission renames meanwhile."""
    opened = os.open(path, os.O_PATH if follow else os.O_PATH | os.O_NOFOLLOW)
    try:
        yield f"/proc/self/fd/{opened}"
    finally:
        os.close(opened)


def path_if_readable(request: Request, folder: int, address: int) -> str:
    """Empty for a bad address or descriptor, which the kernel will report in its own way."""
    try:
        return request.path(folder, address)
    except (OSError, OverflowError):
        return ""
