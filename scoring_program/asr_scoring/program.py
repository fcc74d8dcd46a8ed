"""The scoring program as Codabench runs it.

ref/settings.json     this phase's `Phase`
ref/manifest/         the references, unless they are in the worker's data folder
res/                  the ingestion program's output, or for `transcripts` the submission itself
"""

import errno
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from . import outputs
from .api import noting_assumptions
from .errors import InputError
from .evaluation import Evaluation, Split, Tracker, evaluate, untracked
from .handover import RECORD, UNFINISHED, Handover
from .inputs import read_manifest, read_onsets, read_predictions
from .metrics import Failure, Json, Notice, Result
from .partials import read_partials
from .settings import Settings, Strict

_TELL_ORGANIZERS = "This is not the submission's fault; please tell the organizers."


class Phase(Strict):
    format: Literal[1, 2] = 2
    settings: Settings
    splits: list[str]
    digests: dict[str, str]
    data_folder: str | None = None
    not_before: datetime | None = None
    local: bool = False


def score_submission(
    inputs: Path, out: Path, worker_data: Path, track: Tracker = untracked, submission: Path | None = None
) -> Json:
    """Writes the results, or the reason that there are none, and returns what metrics.json holds."""
    phase, run = Phase(settings=Settings(), splits=[], digests={}), {}
    try:
        with _blame("organizer_error", "settings", f"The phase's settings cannot be read. {_TELL_ORGANIZERS}"):
            phase = Phase.model_validate_json((inputs / "ref/settings.json").read_bytes())
        if phase.not_before and datetime.now(UTC) < phase.not_before:
            raise Failure("failed", "phase", f"This phase does not start until {phase.not_before:%Y-%m-%d %H:%M} UTC.")
        handover = Handover(inputs / "res", submission)
        handover.refuse_own_command()
        if phase.settings.kind != "transcripts":
            run = _read_record(handover.ingestion_output(phase.splits), phase)
            if run["status"] != "completed":
                raise Failure(run["status"], **run["failure"])
        references = worker_data / phase.data_folder / "reference" if phase.data_folder else inputs / "ref"
        with noting_assumptions() as notices:
            evaluations = [_evaluate(name, phase, references, handover, track) for name in phase.splits]
        notices += [Notice(**notice) for notice in run.get("notices", [])]
        with _blame("organizer_error", "scoring", f"The scores cannot be computed. {_TELL_ORGANIZERS}"):
            return outputs.write(Result(phase.settings, evaluations, None, notices, run), out, phase.local)
    except Failure as failure:
        return outputs.write(Result(phase.settings, failure=failure, run=run), out, phase.local)


@contextmanager
def _blame(
    verdict: Literal["failed", "organizer_error"], stage: str, message: str, publish: bool = False
) -> Iterator[None]:
    """An error's own text may quote test data, so it is kept apart from the public message."""
    try:
        yield
    except Failure:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # A full disk is no verdict, and there is no room to write one.
        expected = isinstance(error, InputError)
        raise Failure(verdict, stage, message, str(error) if expected else repr(error), publish and expected) from None


def _read_record(folder: Path, phase: Phase) -> Json:
    """Codabench starts scoring whatever became of ingestion, so there may be none."""
    with _blame("organizer_error", "ingestion", UNFINISHED):
        run: Json = json.loads((folder / RECORD).read_bytes())
        if run["status"] == "completed" and list(run["splits"]) != phase.splits:
            raise Failure("organizer_error", "ingestion", f"Ingestion ran other splits. {_TELL_ORGANIZERS}")
    return run


def _evaluate(name: str, phase: Phase, references: Path, handover: Handover, track: Tracker) -> Evaluation:
    settings, streamed = phase.settings, phase.settings.kind == "track2"
    paths = [references / "manifest" / f"{name}{suffix}.csv" for suffix in ("", "_streaming")[: 1 + streamed]]
    stale = f"The references on this worker are missing, or are not those of this competition. {_TELL_ORGANIZERS}"
    with _blame("organizer_error", "references", stale):
        if digest(paths) != phase.digests[name]:
            raise InputError(f"{paths[0]} differs from the one that was bundled. Copy worker_data again.")
        manifest = read_manifest(paths[0], settings.normalizer)
        onsets = read_onsets(paths[1], manifest) if streamed else {}
    by_line = settings.kind == "transcripts"
    # The test list of a `transcripts` competition is public, and the file is the participant's own.
    with _blame("failed", "predictions", "The submission's output cannot be scored.", publish=by_line):
        if by_line:
            hypotheses, streams = read_predictions(handover.transcripts(), manifest, by_line), {}
        else:
            res = handover.ingestion_output(phase.splits)
            hypotheses = read_predictions(res / f"{name}.predict.csv", manifest)
            streams = read_partials(res / f"{name}.partial_results.json", onsets) if streamed else {}
    with _blame("organizer_error", "scoring", f"The references cannot be scored. {_TELL_ORGANIZERS}"):
        return evaluate(Split(name, manifest, hypotheses, onsets, streams), settings, track)


def digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
