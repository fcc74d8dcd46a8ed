"""Opening files that Landlock cannot be given a rule for.

- Without a private view /dev/shm is closed, so the submission's shared memory is kept in a folder of its own.
- CUDA names its threads by writing in /proc, where a rule would also open the GPU driver's settings.
"""

import errno
import os
import re
import stat
from dataclasses import dataclass

from ..linux.notifications import WORKING_FOLDER, Request
from .files import path_if_readable

_THREAD_NAME = re.compile(r"/proc/\d+(/task/\d+)?/comm")  # Linux lets a process write only those of its own threads.


@dataclass(frozen=True)
class Opener:
    shared_memory: int | None  # The open folder that stands in for /dev/shm.

    def open(self, request: Request) -> None:
        arguments = request.arguments if request.call == "openat" else (WORKING_FOLDER, *request.arguments)
        folder, address, flags, mode = arguments[:4]
        path = path_if_readable(request, folder, address)
        if _THREAD_NAME.fullmatch(path) and flags & os.O_ACCMODE != os.O_RDONLY:
            opened = os.open(path, flags & os.O_ACCMODE)
        elif name := self._shared_memory_name(path):
            wanted = flags & (os.O_ACCMODE | os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_APPEND)
            opened = os.open(name, wanted | os.O_NOFOLLOW | os.O_NONBLOCK, mode & 0o700, dir_fd=self.shared_memory)
        else:
            request.go_on()
            return
        try:
            if not stat.S_ISREG(os.fstat(opened).st_mode):
                raise OSError(errno.EACCES, "not a plain file")
            request.return_descriptor(opened, close_on_exec=bool(flags & os.O_CLOEXEC))
        finally:
            os.close(opened)

    def link_or_unlink(self, request: Request) -> None:
        first, second, third, fourth = request.arguments[:4]
        places = {
            "unlink": [(WORKING_FOLDER, first)],
            "unlinkat": [(first, second)],
            "link": [(WORKING_FOLDER, first), (WORKING_FOLDER, second)],
            "linkat": [(first, second), (third, fourth)],
        }[request.call]
        names = [self._shared_memory_name(path_if_readable(request, *place)) for place in places]
        if not all(names):
            request.go_on()
            return
        folder = self.shared_memory
        if request.call.startswith("unlink"):
            os.unlink(names[0], dir_fd=folder)
        else:
            os.link(names[0], names[1], src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        request.succeed()

    def _shared_memory_name(self, path: str) -> str:
        folder, name = os.path.split(path)
        if self.shared_memory is None or folder != "/dev/shm" or os.path.isdir(path):
            return ""
        return name
