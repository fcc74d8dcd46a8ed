"""Runs the ingestion program straight on this computer, and tells it what to hide and protect here."""

import json
import os
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from asr_ingestion.interface import CAN_RESUME, INGESTION_PACKAGE, OUTSIDE_FILES, RECORD, Job, UsersComputer, remove
from asr_scoring.interface import SCORING_PACKAGE, InputError

from .. import COMMAND_PACKAGE, TOKEN_VARIABLE, assets
from ..cache import cache
from ..data.dataset import Split
from ..display import Display
from ..programs import job_json
from ..submitted_files import SubmittedFiles
from . import downloads, resuming
from .environments import Environment, environment
from .like_a_worker import files_from_outside, without_the_users_variables
from .submitted_text import mentions
from .work_folder import Work
from .workers_torch import WANTED_VARIABLE

_WARNING_S = 5
_HOME_SETTINGS = (".config/pip", ".pip", ".gitconfig", ".netrc")


@dataclass(frozen=True)
class Here:
    """How a run uses this computer. See Rehearsal for each."""

    python: Path | None
    torch: str
    hidden: Collection[Path]
    fresh: bool
    setup_copy: Path | None
    like_a_worker: Path | None


def ingest(
    job: Job, files: SubmittedFiles, splits: list[Split], work: Work, here: Here, display: Display
) -> list[Path]:
    """For a run that is like a worker's, it returns the files of this computer that the submission used."""
    display.stage("environment")
    submission = files.root
    torch: str | None = here.torch
    may_use_torch, fresh = mentions(submission, "torch"), here.fresh
    while True:
        with environment(here.like_a_worker or submission, here.python, torch, fresh, bool(here.like_a_worker)) as made:
            computer = _computer(made, files, work, here)
            job = replace(job, place=computer)
            if message := resuming.begin(job, computer, files, splits, work, fresh):
                display.say(message)
            if (work.res / RECORD).exists():  # Only scoring is left.
                return []
            (work.input_data / "settings.json").write_bytes(job_json(job))
            try:
                _supervise(made, computer, submission, work, bool(here.like_a_worker), display)
            except _TorchWanted:
                if here.setup_copy:
                    remove(here.setup_copy)
                remove(work.res)
                display.say(
                    f"The submission imports torch. Installing the workers' torch {here.torch}, and starting again. "
                    "This happens once, and can take several minutes and gigabytes."
                )
                try:
                    made.install_torch()
                except InputError as error:  # The submission may get by without it.
                    display.say(f"{error}\nStarting again without torch, which the workers do have.")
                    torch = None
                may_use_torch = True
                continue
            if may_use_torch and made.torch and made.torch.installed_version not in (None, here.torch):
                display.say(
                    f"torch {here.torch}, which the workers have, has no build for this Python, so this run had "
                    f"{made.torch.installed_version}. --docker runs with the workers' own."
                )
            pythons = (cache(), work.folder, *map(Path, made.base))
            return files_from_outside(work.res / OUTSIDE_FILES, submission, pythons) if here.like_a_worker else []


class _TorchWanted(Exception):
    """The submission has imported the stand-in for torch."""


def _supervise(
    made: Environment, computer: UsersComputer, submission: Path, work: Work, like_a_worker: bool, display: Display
) -> None:
    home, torch_flag = Path(computer.workspace, "home"), Path(computer.workspace, "wants_torch")
    variables = without_the_users_variables(os.environ, submission) if like_a_worker else dict(os.environ)
    variables |= downloads.prepare(made.downloads, home / ".cache", variables)
    variables.pop(TOKEN_VARIABLE, None)  # The submission may be a stranger's.
    # The programs of --python are to be found, as its packages are.
    if not made.base_python.is_relative_to(cache()) and not like_a_worker:
        variables["PATH"] = os.pathsep.join((str(made.base_python.parent), os.environ.get("PATH", os.defpath)))
    has_stand_in = bool(made.torch and not made.torch.is_installed)
    if has_stand_in:
        remove(torch_flag)
        variables[WANTED_VARIABLE] = str(torch_flag)
    folders = (work.input_data, submission, work.res, work.input_data)
    # As on a worker it starts in its own folder, and so picks up no module from the user's.
    supervisor = subprocess.Popen(
        [sys.executable, "-m", "asr_ingestion", *map(str, folders)],
        cwd=INGESTION_PACKAGE.parent,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
        pass_fds=[work.lock],
    )
    cause = ""
    try:
        for line in supervisor.stdout or ():
            progress = json.loads(line)
            if has_stand_in and os.path.lexists(torch_flag):
                supervisor.terminate()
            elif "stopped" in progress:
                cause = progress["stopped"]
            else:
                if progress.get("stage") in ("setup", "trial"):
                    made.set_usable(progress["stage"] == "trial")
                display.follow(progress)
    except BaseException:
        supervisor.terminate()
        display.say("Stopping. Run the same command again to resume.")
        raise
    finally:
        supervisor.wait()
    if has_stand_in and os.path.lexists(torch_flag):
        raise _TorchWanted
    if supervisor.returncode == CAN_RESUME:
        raise InputError(f"The run has stopped. {cause} Once that is mended, run the same command to resume.")
    if supervisor.returncode:
        raise InputError(f"Ingestion was ended (status {supervisor.returncode}). Run the same command to resume.")


def _computer(made: Environment, submission: SubmittedFiles, work: Work, here: Here) -> UsersComputer:
    protected = {
        sys.prefix,
        sys.base_prefix,
        assets.ROOT,
        COMMAND_PACKAGE,
        SCORING_PACKAGE,
        cache(),
        Path.cwd(),
        submission.root,
        *made.base,
    }
    caches = {f".cache/{name}": made.downloads / name for name in downloads.CACHES}
    settings = {name: Path.home() / name for name in _HOME_SETTINGS if (Path.home() / name).exists()}
    if here.like_a_worker:
        settings.pop(".netrc", None)
    settings[f".local/{made.user_site}/{made.path_file.name}"] = made.path_file
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return UsersComputer(
        python=str(made.python),
        workspace=str(work.folder / "workspace"),
        private_view=str(work.folder / "private_view"),
        hidden=sorted(map(str, here.hidden)),
        protected=sorted(map(str, protected)),
        writable=[str(folder) for folder in (made.folder, *caches.values())],
        import_path=[os.path.realpath(folder) for folder in made.import_path + python_path if os.path.isabs(folder)],
        home_links={name: str(path) for name, path in (caches | settings).items()},
        model_caches=[f".cache/{name}" for name in downloads.MODEL_CACHES],
        files=list(submission.files),
        links=dict(submission.chosen.links),
        setup_copy=str(here.setup_copy) if here.setup_copy else None,
        warning_s=_WARNING_S if sys.stdin and sys.stdin.isatty() else 0,
    )
