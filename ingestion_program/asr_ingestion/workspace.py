"""The submission's own folder for one run, and the environment that points into it.

submission/    a copy of what was submitted; the working folder
bin/           `python3` and `pip`, which are the model's interpreter
home/          $HOME on someone's own computer
"""

import os
import shlex
from pathlib import Path

from . import leftovers
from .job import Job
from .submission import prepare_code, unpack

# These write on first use, which in Pass 2 is allowed in TMPDIR alone.
_SCRATCH_CACHES = ("NUMBA_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH", "MPLCONFIGDIR")


def furnish(workspace: Path, submission: Path, job: Job, hidden: list[Path]) -> None:
    """A submitted folder may well have the data or a virtual environment of ours in it; those are not copied."""
    leftovers.remove(workspace)
    unpack(submission, workspace / "submission", {*hidden, *map(Path, job.computer.protected if job.computer else ())})
    prepare_code(workspace / "submission")
    (workspace / "bin").mkdir()
    for name, arguments in {"python": "", "python3": "", "pip": "-m pip", "pip3": "-m pip"}.items():
        (workspace / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.quote(job.python)} {arguments} "$@"\n')
        (workspace / "bin" / name).chmod(0o755)
    (workspace / "home").mkdir()
    for name, target in job.computer.home_links.items() if job.computer else ():
        (workspace / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / "home" / name).symlink_to(target)


def environment(workspace: Path, job: Job, scratch: str, gpu: str, offline: bool) -> dict[str, str]:
    """The same in both passes. Thread counts are left to the model."""
    path = (str(workspace / "bin"), os.path.dirname(job.python), os.environ.get("PATH", os.defpath))
    variables = {
        "PYTHONHASHSEED": "0",  # Or the order of a set could differ between the passes.
        "TAR_OPTIONS": "--no-same-owner",  # Root without its capabilities cannot give files away.
        **os.environ,
        **{name: os.path.join(scratch, name.lower()) for name in _SCRATCH_CACHES},
        "PATH": os.pathsep.join(path),
        "PWD": str(workspace / "submission"),
        "TMPDIR": scratch,
        "PYTHONUNBUFFERED": "1",
        "CUDA_VISIBLE_DEVICES": gpu,
    }
    if job.computer:
        variables["HOME"] = str(workspace / "home")
        variables.pop("XDG_CACHE_HOME", None)
    if offline:
        variables["HF_HUB_OFFLINE"] = "1"
    return variables
