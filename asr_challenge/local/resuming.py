"""Whether an interrupted local run may go on where it stopped. It must never end as half one model and half another."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import (
    OUTSIDE_FILES,
    RECORD,
    Job,
    UsersComputer,
    first_changed,
    remove,
    stamp,
)
from asr_scoring.interface import __version__

from ..data.dataset import Split
from ..submitted_files import SubmittedFiles
from .environments import short_hash
from .submitted_text import named_paths, named_variables
from .work_folder import Work


def begin(
    job: Job, computer: UsersComputer, submission: SubmittedFiles, splits: list[Split], work: Work, fresh: bool
) -> str:
    """Keeps the work so far, or discards it. Returns what to tell the user."""
    parts = _parts(job, computer, submission, splits, work)
    message = ""
    if work.has_progress and not fresh:
        if not (change := _change(parts, work)):
            return "Resuming the interrupted run."
        message = f"Starting again, since {change}."
    remove(work.res)
    work.fingerprint.write_text(json.dumps(parts), encoding="utf-8")
    return message


def _parts(
    job: Job, computer: UsersComputer, submission: SubmittedFiles, splits: list[Split], work: Work
) -> dict[str, str]:
    """A digest of each thing that must stay the same, under the name by which a message calls it."""
    linked = [
        Path(parent, name)
        for link in submission.links.values()
        for parent, _, names in os.walk(link)
        for name in sorted(names)
    ]
    audio = [split.audio(each) for split in splits for each in split.manifest.utterances.values()]
    # The number of workers changes no result, and the place is checked through its parts below.
    settings = replace(job, workers=None, place="codabench", digests={})
    return {
        "asr-challenge's version": __version__,
        "the submission": short_hash((submission.digest, _stamps(linked))),
        "the data": short_hash((_stamps(audio), job.digests)),
        "a setting or a reference": short_hash((settings, (work.ref / "settings.json").read_bytes())),
        "the Python environment": _stamps([Path(computer.python).parent.with_name("pyvenv.cfg")]),
        **{f"the variable {name}": short_hash(value) for name, value in named_variables(submission.root).items()},
        _NAMED_FILES: _stamps(named_paths(submission.root)),
    }


_NAMED_FILES = "a file that the submission names"


def _change(parts: dict[str, str], work: Work) -> str:
    try:
        before = json.loads(work.fingerprint.read_bytes())
        if (work.res / RECORD).exists() and json.loads((work.res / RECORD).read_bytes())["status"] != "completed":
            return "the last attempt failed"
        opened = work.res / OUTSIDE_FILES
        if path := first_changed(opened):
            return f"{path} has changed"
    except (OSError, ValueError):
        return "the interrupted run left no whole record of what it ran"
    # Where the files that the model opened could not be watched, those that it names are the best guess.
    compared = [name for name in parts | before if name != _NAMED_FILES or not opened.exists()]
    return next((f"{name} has changed" for name in compared if parts.get(name) != before.get(name)), "")


def _stamps(paths: Sequence[Path]) -> str:
    return short_hash([(path, stamp(path)) for path in paths])
