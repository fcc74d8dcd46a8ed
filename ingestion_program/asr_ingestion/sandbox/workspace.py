"""The submission's own folder for one run, and the environment that points into it.

submission/    a copy of what was submitted; the working folder
bin/           `python3` and `pip`, which are the model's interpreter; on someone's own computer, a stand-in for apt
home/          $HOME on someone's own computer
tmp/           $TMPDIR of setup and the trial; each later process starts with a copy
"""

import os
import shlex
import stat
from pathlib import Path

from ..job import Job, UsersComputer
from ..removal import remove
from ..submission import Chosen, prepare_code, unpack
from ..untrusted.fill_tmpdir import WRITABLE, copy_folder, is_large
from .traces import walk

# Each process has its own of these, since Pass 1's workers would otherwise write to the same files.
_SCRATCH_CACHES = ("NUMBA_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH", "MPLCONFIGDIR")
# SAPC2's image has Python 3.11, and some scripts call it by that name.
_PYTHON_NAMES = ("python", "python3", "python3.11")
_PIP_NAMES = ("pip", "pip3", "pip3.11")
_CALLED_APT = "called_apt"


def create_workspace(workspace: Path, submission: Path, job: Job) -> None:
    remove(workspace)
    chosen, home_links = None, {}
    if computer := job.users_computer:
        remove(Path(computer.private_view))
        chosen, home_links = Chosen(computer.files, computer.links), computer.home_links
    unpack(submission, workspace / "submission", chosen)
    prepare_code(workspace / "submission")
    (workspace / "bin").mkdir()
    for name, script in _commands(workspace, job).items():
        (workspace / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (workspace / "bin" / name).chmod(0o755)
    (workspace / "home").mkdir()
    (workspace / "tmp").mkdir()
    for name, target in home_links.items():
        (workspace / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / "home" / name).symlink_to(target)


def _commands(workspace: Path, job: Job) -> dict[str, str]:
    python = shlex.quote(job.python)
    run_python, run_pip, others = f'exec {python} "$@"', f'exec {python} -m pip "$@"', {}
    if job.users_computer:
        # A virtual environment refuses `pip install --user`, and is the run's own in any case.
        run_pip = f'for word; do shift; [ "$word" = --user ] || set -- "$@" "$word"; done; {run_pip}'
        run_python = f'if [ "$1" = -m ] && [ "$2" = pip ]; then shift 2; {run_pip}; fi; {run_python}'
        # The user may well have the packages already, so setup goes on.
        skip = f'echo "Skipped in a local run: apt $*" >&2; : > {shlex.quote(str(workspace / _CALLED_APT))}'
        others = dict.fromkeys(("apt", "apt-get"), skip)
    return dict.fromkeys(_PYTHON_NAMES, run_python) | dict.fromkeys(_PIP_NAMES, run_pip) | others


def called_apt(workspace: Path) -> bool:
    return os.path.lexists(workspace / _CALLED_APT)


def share_large_downloads(workspace: Path, trial_began_ns: int) -> None:
    """Makes read-only the large files that setup left in TMPDIR and the trial did not change.

    All processes of a pass get links to those, and copies of the rest. None can then change another's file.
    """
    if (workspace / "tmp").resolve() == workspace / "tmp":
        for path, status in walk(str(workspace / "tmp"), skipped=(), open_up=False):
            if is_large(status) and status.st_ctime_ns < trial_began_ns:
                os.chmod(path, stat.S_IMODE(status.st_mode) & ~WRITABLE)


def copy_model_caches(workspace: Path, computer: UsersComputer, trial_began_ns: int) -> None:
    """The download caches outlast the run, so the passes get a copy to write in, as they may in all of $HOME."""
    for name in computer.model_caches:
        link, cache = workspace / "home" / name, Path(computer.home_links[name])
        if link.parent.resolve() == link.parent and link.is_symlink() and link.readlink() == cache:
            link.unlink()
            copy_folder(cache, link, may_link=lambda status: status.st_ctime_ns < trial_began_ns)


def make_tmpdir(workspace: Path, scratch: Path, shared: bool) -> None:
    """<scratch>/t is short enough for the sockets that multiprocessing puts there."""
    if shared:
        (scratch / "t").symlink_to(workspace / "tmp")
    else:
        (scratch / "t").mkdir()


def environment(workspace: Path, job: Job, scratch: Path, gpu: str, offline: bool) -> dict[str, str]:
    """The same in both passes. Thread counts are left to the model."""
    computer = job.users_computer
    inherited = {name: value for name, value in os.environ.items() if not computer or name in computer.inherited}
    path = (str(workspace / "bin"), os.path.dirname(job.python), job.program_path)
    # Triton's cache holds absolute paths. Those of the trial must still lead somewhere when its scratch folder is gone.
    caches = scratch / "t" if offline else workspace / "tmp"
    variables = {
        "PYTHONHASHSEED": "0",  # Or the order of a set could differ between the passes.
        "TAR_OPTIONS": "--no-same-owner",  # Root without its capabilities cannot give files away.
        **inherited,
        **{name: str(caches / name.lower()) for name in _SCRATCH_CACHES},
        "PATH": os.pathsep.join(path),
        "PWD": str(workspace / "submission"),
        "TMPDIR": os.path.join(scratch, "t"),
        "PYTHONUNBUFFERED": "1",
        "CUDA_VISIBLE_DEVICES": gpu,
    }
    if computer:
        variables["HOME"] = str(workspace / "home")
        variables["PYTHONUSERBASE"] = str(workspace / "home/.local")
    if job.language:
        variables["ASR_LANGUAGE"] = job.language
    if offline:
        variables["HF_HUB_OFFLINE"] = "1"
    return variables
