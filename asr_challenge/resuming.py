"""Whether an interrupted local run may go on where it stopped."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asr_ingestion.job import Computer, Job
from asr_ingestion.leftovers import remove
from asr_ingestion.submission import files
from asr_scoring import __version__

from .dataset import Split
from .environments import short_hash
from .run_folder import Work

_THREAD_VARIABLES = {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "CUDA_VISIBLE_DEVICES"}
_SHELL_VARIABLES = {"PWD", "OLDPWD", "SHLVL"}


def begin(job: Job, computer: Computer, submission: Path, splits: list[Split], work: Work) -> bool:
    """Whether the work so far is kept.

    A change in the submission, its environment, a variable that it names, the data or the settings discards it.
    """
    left_out = set(map(Path, computer.hidden + computer.protected))
    own = list(_reachable(submission, left_out)) if submission.is_dir() else [submission]
    audio = [split.audio(each) for split in splits for each in split.manifest.utterances.values()]
    environment = Path(computer.python).parent.with_name("pyvenv.cfg")
    stamps = [(path, (status := path.stat()).st_size, status.st_mtime_ns) for path in (*own, *audio, environment)]
    settings = replace(job, workers=None, computer=None), (work.ref / "settings.json").read_bytes()
    fingerprint = short_hash((__version__, settings, stamps, _variables(own)))
    if work.fingerprint.is_file() and work.fingerprint.read_text() == fingerprint:
        return work.has_progress
    remove(work.res)
    work.fingerprint.write_text(fingerprint)
    return False


def _reachable(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Files in linked folders too, since the run's copy keeps the links."""
    for path in files(folder, seen):
        if path.is_file():
            yield path
        elif path.is_symlink() and path.is_dir() and path.resolve() not in seen:
            seen.add(path.resolve())
            yield from _reachable(path.resolve(), seen)


def _variables(own: list[Path]) -> list[tuple[str, str]]:
    names = set(_THREAD_VARIABLES)
    for path in own:
        if path.suffix in (".py", ".sh"):
            names.update(re.findall(r"[A-Z][A-Z0-9_]+", path.read_text(errors="replace")))
    return sorted((name, os.environ[name]) for name in (names - _SHELL_VARIABLES) & os.environ.keys())
