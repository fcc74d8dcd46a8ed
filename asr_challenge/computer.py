"""Runs the ingestion program on this computer: what it must hide there, and whether an earlier run can resume."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import asr_ingestion
from asr_ingestion.job import Computer, Job
from asr_ingestion.leftovers import remove
from asr_ingestion.submission import files
from asr_scoring import InputError, __version__

from . import assets
from .dataset import Split
from .display import Display
from .environments import DOWNLOADS, Environment, cache, environment, short_hash
from .programs import job_json
from .run_folder import Work

_CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "PIP_CACHE_DIR")
_HOME_SETTINGS = (".config/pip", ".pip", ".gitconfig", ".netrc")
_THREAD_VARIABLES = {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "CUDA_VISIBLE_DEVICES"}


def ingest(
    job: Job,
    submission: Path,
    python: Path | None,
    splits: list[Split],
    hidden: Sequence[Path],
    work: Work,
    display: Display,
) -> None:
    display.stage("environment")
    with environment(submission, python) as made:
        computer = _computer(made, submission, splits, hidden, work)
        job = replace(job, computer=computer)
        fingerprint = _fingerprint(job, submission, computer, splits, work)
        if work.fingerprint.is_file() and work.fingerprint.read_text() == fingerprint:
            display.say("Resuming the interrupted run.")
        else:
            remove(work.res)
        work.fingerprint.write_text(fingerprint)
        (work.input_data / "settings.json").write_bytes(job_json(job))
        folders = (work.input_data, submission, work.res, work.input_data)
        # As on a worker it starts in its own folder, and so picks up no module from the user's.
        supervisor = subprocess.Popen(
            [sys.executable, "-m", "asr_ingestion", *map(str, folders)],
            cwd=Path(asr_ingestion.__file__).parent.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
            pass_fds=[work.lock],
        )
        try:
            for line in supervisor.stdout or ():
                progress = json.loads(line)
                if progress["stage"] in ("setup", "trial"):
                    made.set_usable(progress["stage"] == "trial")
                display.stage(**progress)
        except BaseException:
            supervisor.terminate()
            display.say("Stopping. Run the same command again to resume.")
            raise
        finally:
            supervisor.wait()
        if supervisor.returncode:
            raise InputError(f"Ingestion was ended (status {supervisor.returncode}). Run the same command to resume.")


def _computer(
    made: Environment, submission: Path, splits: list[Split], also_hidden: Sequence[Path], work: Work
) -> Computer:
    audio = {split.audio(each).resolve().parent for split in splits for each in split.manifest.utterances.values()}
    manifests = {path.resolve() for split in splits for path in split.manifest.path.parent.iterdir()}
    earlier_output = (Path(name).resolve() for name in ("runs", "dist") if os.path.isdir(name))
    hidden = {work.out, work.folder, splits[0].folder.resolve(), *audio, *manifests, *earlier_output, *also_hidden}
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
    downloads = {f".cache/{name}": cache() / "downloads" / name for name in DOWNLOADS}
    caches = [*downloads.values(), *(Path(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name))]
    for folder in caches:
        folder.mkdir(parents=True, exist_ok=True)
    settings = {name: Path.home() / name for name in _HOME_SETTINGS if (Path.home() / name).exists()}
    python_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return Computer(
        python=str(made.python),
        workspace=str(work.folder / "workspace"),
        hidden=sorted(map(str, hidden)),
        protected=sorted(map(str, protected)),
        writable=[
            str(folder.resolve()) for folder in (made.folder, *caches, Path("/opt"), Path(tempfile.gettempdir()))
        ],
        import_path=[os.path.realpath(folder) for folder in made.import_path + python_path if os.path.isabs(folder)],
        home_links={name: str(path) for name, path in (downloads | settings).items()},
    )


def _fingerprint(job: Job, submission: Path, computer: Computer, splits: list[Split], work: Work) -> str:
    """Changes with the submission, the data, the settings, or an environment variable that the submission names."""
    left_out = set(map(Path, computer.hidden + computer.protected))
    own = [path for path in files(submission, left_out) if path.is_file()] if submission.is_dir() else [submission]
    audio = [split.audio(each) for split in splits for each in split.manifest.utterances.values()]
    stamps = [(path, (status := path.stat()).st_size, status.st_mtime_ns) for path in own + audio]
    names = set(_THREAD_VARIABLES)
    for path in own:
        if path.suffix in (".py", ".sh"):
            names.update(re.findall(r"[A-Z][A-Z0-9_]+", path.read_text(errors="replace")))
    variables = sorted(
        (name, value) for name, value in os.environ.items() if name in names - {"PWD", "OLDPWD", "SHLVL"}
    )
    references = (work.ref / "settings.json").read_bytes()
    return short_hash(
        (__version__, replace(job, workers=None, computer=None), computer.python, references, stamps, variables)
    )
