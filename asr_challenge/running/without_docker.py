"""Runs the ingestion program straight on this computer, and tells it what the submission gets here."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

from asr_ingestion.interface import CAN_RESUME, INGESTION_PACKAGE, RECORD, Job, UsersComputer, remove
from asr_scoring.interface.messages import InputError

from ..display import Display
from ..programs import SETTINGS, job_json
from ..store.ledger import stamp
from ..submission.files import SubmittedFiles
from . import downloads, resuming
from .environments import Environment, environment
from .given import Given, variables_passed_on
from .work_folder import Work
from .workers_torch import WANTED_VARIABLE

_WARNING_S = 5


@dataclass(frozen=True)
class Here:
    """How a run uses this computer. See Rehearsal for each."""

    python: Path | None
    torch: str
    given: Given
    fresh: bool
    setup_copy: Path | None
    like_a_worker: Path | None


def ingest(
    job: Job, files: SubmittedFiles, fingerprint: dict[str, str], work: Work, here: Here, display: Display
) -> None:
    for name, target in files.links.items():
        if target.exists() and not here.given.has(target):
            raise InputError(
                f"{name} is a link to {target}, outside the submission. Put a copy in its place, or add "
                f"--read {quote(str(target))}"
            )
    display.stage("environment")
    submission = files.root
    torch: str | None = here.torch
    may_use_torch, fresh = files.mentions("torch"), here.fresh
    while True:
        with environment(here.like_a_worker or submission, here.python, torch, fresh, bool(here.like_a_worker)) as made:
            variables = _own_variables(made, work.folder / "workspace")
            computer = _computer(made, files, work, here, job, [*variables_passed_on(), *variables])
            job = replace(job, place=computer)
            parts = {**fingerprint, "the Python environment": stamp(made.folder / "pyvenv.cfg")}
            if message := resuming.begin(parts, work, fresh):
                display.say(message)
            if (work.res / RECORD).exists():  # Only scoring is left.
                return
            (work.input_data / SETTINGS).write_bytes(job_json(job))
            try:
                _supervise(made, variables, submission, work, display)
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
            return


class _TorchWanted(Exception):
    """The submission has imported the stand-in for torch."""


def _own_variables(made: Environment, workspace: Path) -> dict[str, str]:
    variables = downloads.prepare(made.downloads, workspace / "home/.cache", made.linked_caches)
    if made.torch and not made.torch.is_installed:
        variables[WANTED_VARIABLE] = str(workspace / "wants_torch")
    return variables


def _supervise(made: Environment, variables: dict[str, str], submission: Path, work: Work, display: Display) -> None:
    torch_flag = variables.get(WANTED_VARIABLE, "")
    if torch_flag:
        remove(Path(torch_flag))
    folders = (work.input_data, submission, work.res, work.input_data)
    # As on a worker it starts in its own folder, and so picks up no module from the user's.
    supervisor = subprocess.Popen(
        [sys.executable, "-m", "asr_ingestion", *map(str, folders)],
        cwd=INGESTION_PACKAGE.parent,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
        pass_fds=[work.lock],
    )
    cause = ""
    try:
        for line in supervisor.stdout or ():
            progress = json.loads(line)
            if os.path.lexists(torch_flag):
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
    if os.path.lexists(torch_flag):
        raise _TorchWanted
    if supervisor.returncode == CAN_RESUME:
        raise InputError(f"The run has stopped. {cause} Once that is mended, run the same command to resume.")
    if supervisor.returncode:
        raise InputError(f"Ingestion was ended (status {supervisor.returncode}). Run the same command to resume.")


def _computer(
    made: Environment, submission: SubmittedFiles, work: Work, here: Here, job: Job, inherited: list[str]
) -> UsersComputer:
    given = replace(here.given, readable=here.given.readable | made.readable)
    caches = {f".cache/{name}": made.downloads / name for name in downloads.CACHES}
    settings = {**given.home_settings, f".local/{made.user_site}/{made.path_file.name}": made.path_file}
    import_path = made.import_path + job.variables.get("PYTHONPATH", "").split(os.pathsep)
    made.leave_off_the_path([folder for folder in made.import_path if not given.has(Path(folder))])
    program_path = [folder for folder in os.get_exec_path() if os.path.isabs(folder) and given.has(Path(folder))]
    # The programs of --python are to be found, as its packages are.
    if here.python and not here.like_a_worker:
        program_path.insert(0, str(made.base_python.parent))
    return UsersComputer(
        python=str(made.python),
        workspace=str(work.folder / "workspace"),
        private_view=str(work.folder / "private_view"),
        readable=sorted(map(str, given.readable)),
        hidden=sorted(map(str, given.hidden)),
        writable=[str(folder) for folder in (made.folder, *caches.values())],
        import_path=[os.path.realpath(each) for each in import_path if os.path.isabs(each) and given.has(Path(each))],
        inherited=inherited,
        program_path=program_path,
        home_links={name: str(path) for name, path in (caches | settings).items()},
        model_caches=[f".cache/{name}" for name in downloads.MODEL_CACHES],
        files=list(submission.files),
        links=dict(submission.chosen.links),
        setup_copy=str(here.setup_copy) if here.setup_copy else None,
        warning_s=_WARNING_S if sys.stdin and sys.stdin.isatty() else 0,
    )
