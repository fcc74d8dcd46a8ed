"""Whether an interrupted local run may go on where it stopped. It must never end as half one model and half another."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import (
    RECORD,
    Job,
    remove,
)
from asr_scoring.interface import __version__

from ..data.dataset import Split
from ..store.output_folder import stamp
from ..submission.files import SubmittedFiles
from .environments import short_hash
from .given import Given
from .work_folder import Work


def begin(job: Job, given: Given, submission: SubmittedFiles, splits: list[Split], work: Work, fresh: bool) -> str:
    """Keeps the work so far, or discards it. Returns what to tell the user."""
    parts = _parts(job, given, submission, splits, work)
    message = ""
    if work.has_progress and not fresh:
        if not (change := _change(parts, work)):
            return "Resuming the interrupted run."
        message = f"Starting again, since {change}."
    remove(work.res)
    work.fingerprint.write_text(json.dumps(parts), encoding="utf-8")
    return message


def _parts(job: Job, given: Given, submission: SubmittedFiles, splits: list[Split], work: Work) -> dict[str, str]:
    """A digest of each thing that must stay the same, under the name by which a message calls it."""
    audio = [split.audio(each) for split in splits for each in split.manifest.utterances.values()]
    # The number of workers changes no result, and the place is checked through its parts below.
    settings = replace(job, workers=None, place="codabench", digests={})
    return {
        "asr-challenge's version": __version__,
        "the submission": submission.digest,
        "the data": short_hash((_stamps(audio), job.digests)),
        "a setting or a reference": short_hash((settings, (work.ref / "settings.json").read_bytes())),
        "the Python environment": _stamps([Path(job.python).parent.with_name("pyvenv.cfg")]),
        **given.digests,
    }


def _change(parts: dict[str, str], work: Work) -> str:
    try:
        before = json.loads(work.fingerprint.read_bytes())
        if (work.res / RECORD).exists() and json.loads((work.res / RECORD).read_bytes())["status"] != "completed":
            return "the last attempt failed"
    except (OSError, ValueError):
        return "the interrupted run left no whole record of what it ran"
    return next((f"{name} has changed" for name in parts | before if parts.get(name) != before.get(name)), "")


def _stamps(paths: Sequence[Path]) -> str:
    return short_hash([(path, stamp(path)) for path in paths])
