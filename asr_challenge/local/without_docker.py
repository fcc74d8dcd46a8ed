"""Runs the ingestion program on this computer: what it must hide and protect there."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import asr_ingestion
from asr_ingestion.failures import CAN_RESUME
from asr_ingestion.job import Computer, Job
from asr_ingestion.supervisor import RECORD
from asr_scoring import InputError

from . import assets, downloads, known_references, resuming
from .dataset import Split
from .display import Display
from .environments import Environment, cache, environment
from .programs import job_json
from .run_folder import Work

_WARNING_S = 5
_HOME_SETTINGS = (".config/pip", ".pip", ".gitconfig", ".netrc")


def ingest(
    job: Job,
    submission: Path,
    python: Path | None,
    splits: list[Split],
    hidden: Sequence[Path],
    work: Work,
    display: Display,
    fresh: bool,
) -> None:
    display.stage("environment")
    with environment(submission, python, fresh) as made:
        computer = _computer(made, submission, splits, hidden, work)
        job = replace(job, computer=computer)
        if message := resuming.begin(job, computer, submission, splits, work, fresh):
            display.say(message)
        if (work.res / RECORD).exists():  # Only scoring is left.
            return
        variables = downloads.prepare(made.downloads)
        if python:  # Its programs are to be found, as its packages are.
            variables["PATH"] = os.pathsep.join((str(made.base_python.parent), os.environ.get("PATH", os.defpath)))
        (work.input_data / "settings.json").write_bytes(job_json(job))
        folders = (work.input_data, submission, work.res, work.input_data)
        # As on a worker it starts in its own folder, and so picks up no module from the user's.
        supervisor = subprocess.Popen(
            [sys.executable, "-m", "asr_ingestion", *map(str, folders)],
            cwd=Path(asr_ingestion.__file__).parent.parent,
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
                if "stopped" in progress:
                    cause = progress["stopped"]
                    continue
                if progress.get("stage") in ("setup", "trial"):
                    made.set_usable(progress["stage"] == "trial")
                display.follow(progress)
        except BaseException:
            supervisor.terminate()
            display.say("Stopping. Run the same command again to resume.")
            raise
        finally:
            supervisor.wait()
        if supervisor.returncode == CAN_RESUME:
            raise InputError(f"The run has stopped. {cause} Once that is mended, run the same command to resume.")
        if supervisor.returncode:
            raise InputError(f"Ingestion was ended (status {supervisor.returncode}). Run the same command to resume.")


def _computer(
    made: Environment, submission: Path, splits: list[Split], also_hidden: Sequence[Path], work: Work
) -> Computer:
    audio = {split.audio(each).resolve().parent for split in splits for each in split.manifest.utterances.values()}
    manifests = {path.resolve() for split in splits for path in split.manifest.path.parent.iterdir()}
    hidden = {work.out, work.folder, splits[0].folder.resolve(), *audio, *manifests, *also_hidden}
    hidden |= known_references.find()
    protected = {
        sys.prefix,
        sys.base_prefix,
        assets.ROOT,
        Path(__file__).parent,
        cache(),
        Path.cwd(),
        submission,
        *made.base,
    }
    caches = {f".cache/{name}": made.downloads / name for name in downloads.CACHES}
    settings = {name: Path.home() / name for name in _HOME_SETTINGS if (Path.home() / name).exists()}
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return Computer(
        python=str(made.python),
        workspace=str(work.folder / "workspace"),
        private_view=str(work.folder / "private_view"),
        hidden=sorted(map(str, hidden)),
        protected=sorted(map(str, protected)),
        writable=[str(folder) for folder in (made.folder, *caches.values())],
        import_path=[os.path.realpath(folder) for folder in made.import_path + python_path if os.path.isabs(folder)],
        home_links={name: str(path) for name, path in (caches | settings).items()},
        warning_s=_WARNING_S if sys.stdin and sys.stdin.isatty() else 0,
    )
