"""The submission's own folder for one run, and the environment that points into it.

submission/    a copy of what was submitted; the working folder
bin/           `python3` and `pip`, which are the model's interpreter
home/          $HOME on someone's own computer
tmp/           $TMPDIR of setup and the trial; each later process starts with a copy
"""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from ..job import Job
from ..submission import prepare_code, unpack
from . import cleanup

# These write on first use, which in Pass 2 is allowed in TMPDIR alone.
_SCRATCH_CACHES = ("NUMBA_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH", "MPLCONFIGDIR")
_LARGEST_COPY = 10 * 2**20


def create_workspace(workspace: Path, submission: Path, job: Job, hidden: list[Path]) -> None:
    """A submitted folder may well have the data or a virtual environment of ours in it; those are not copied."""
    cleanup.remove(workspace)
    left_out, home_links = set(hidden), {}
    if job.users_computer:
        cleanup.remove(Path(job.users_computer.private_view))
        left_out.update(map(Path, job.users_computer.protected))
        home_links = job.users_computer.home_links
    unpack(submission, workspace / "submission", left_out)
    prepare_code(workspace / "submission")
    (workspace / "bin").mkdir()
    for name, arguments in {"python": "", "python3": "", "pip": "-m pip", "pip3": "-m pip"}.items():
        (workspace / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.quote(job.python)} {arguments} "$@"\n')
        (workspace / "bin" / name).chmod(0o755)
    (workspace / "home").mkdir()
    (workspace / "tmp").mkdir()
    for name, target in home_links.items():
        (workspace / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / "home" / name).symlink_to(target)


def fill_scratch(workspace: Path, scratch: str, shared: bool) -> None:
    """Makes <scratch>/t, which is short enough for the sockets that multiprocessing puts there.

    It reads what the submission wrote, so it runs confined. Large files, which are downloads, are linked.
    """
    source, target = workspace / "tmp", Path(scratch, "t")
    if shared:
        target.symlink_to(source)
        return
    target.mkdir()
    for parent, folders, names in os.walk(source):
        for path in (Path(parent, name) for name in folders + names):
            copy = target / path.relative_to(source)
            with suppress(OSError):
                if path.is_symlink() or (path.is_file() and path.stat().st_size > _LARGEST_COPY):
                    copy.symlink_to(path)
                elif path.is_dir():
                    copy.mkdir()
                elif path.is_file():
                    with open(os.open(copy, os.O_WRONLY | os.O_CREAT, path.stat().st_mode & 0o777), "wb") as file:
                        file.write(path.read_bytes())


def environment(workspace: Path, job: Job, scratch: str, gpu: str, offline: bool) -> dict[str, str]:
    """The same in both passes. Thread counts are left to the model."""
    path = (str(workspace / "bin"), os.path.dirname(job.python), os.environ.get("PATH", os.defpath))
    variables = {
        "PYTHONHASHSEED": "0",  # Or the order of a set could differ between the passes.
        "TAR_OPTIONS": "--no-same-owner",  # Root without its capabilities cannot give files away.
        **os.environ,
        **{name: os.path.join(scratch, "t", name.lower()) for name in _SCRATCH_CACHES},
        "PATH": os.pathsep.join(path),
        "PWD": str(workspace / "submission"),
        "TMPDIR": os.path.join(scratch, "t"),
        "PYTHONUNBUFFERED": "1",
        "CUDA_VISIBLE_DEVICES": gpu,
    }
    if job.users_computer:
        variables["HOME"] = str(workspace / "home")
        variables.pop("XDG_CACHE_HOME", None)
    if offline:
        variables["HF_HUB_OFFLINE"] = "1"
    return variables
