"""Where a run keeps the submission's copy, and each process's scratch folder: where no submission can write.

A submission may write inside those, but cannot rename them or put a link in their place.
"""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..job import Job
from ..submission import all_of

LEAST_ROOM_BYTES = 5 * 10**9  # A worker that has less free space for a submission is at fault if the disk fills.

_OUTPUT_ON_A_WORKER = Path("/app/output")
_IN_A_CONTAINER = Path("/asr-run")  # On the storage of /tmp and $HOME, so that files can be renamed between them.


@dataclass(frozen=True)
class RunFolders:
    upload: Path  # The submission as it came, which stays as it is.
    workspace: Path
    scratch: Path  # Holds a folder for each process.
    hidden: list[Path]
    in_container: bool = False  # Only a container is wholly the run's own.
    had_little_room: bool = False

    def new_scratch(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="asr-", dir=self.scratch))


def choose_folders(job: Job, upload: Path, output: Path, data: list[Path]) -> RunFolders:
    hidden = [*data, output]
    if computer := job.users_computer:  # There the system's temporary folder is closed to writing.
        scratch = Path(tempfile.gettempdir()).resolve()
        return RunFolders(upload, Path(computer.workspace).resolve(), scratch, [*hidden, *map(Path, computer.hidden)])
    # This program may also be started by hand, on any computer.
    in_container = output == _OUTPUT_ON_A_WORKER and os.path.ismount(output)
    own = _IN_A_CONTAINER if in_container and os.access("/", os.W_OK) else output / "run"
    own.mkdir(mode=0o700)
    # What the upload itself has taken is the submission's doing.
    taken = sum((upload / name).stat().st_size for name in all_of(upload).files) if upload.is_dir() else 0
    room = min(shutil.disk_usage(folder).free for folder in (own, output)) + taken
    return RunFolders(upload, own / "workspace", own, [*hidden, own], in_container, room < LEAST_ROOM_BYTES)
