"""The scoring program as Codabench runs it.

ref/settings.json     this phase's `Phase`
ref/manifest/         the references, unless they are in the worker's data folder
res/                  the ingestion program's output, or for `transcripts` the submission itself
res/metadata          the worker's own record of exit codes
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from . import outputs
from .api import noting_assumptions
from .errors import InputError
from .evaluation import Evaluation, Split, Tracker, evaluate, untracked
from .inputs import read_manifest, read_onsets, read_predictions
from .metrics import Failure, Json, Notice, Result
from .partials import read_partials
from .settings import Settings, Strict

_TELL_ORGANIZERS = "This is not the submission's fault; please tell the organizers."


class Phase(Strict):
    format: Literal[1] = 1
    settings: Settings
    splits: list[str]
    digests: dict[str, str]
    data_folder: str | None = None
    not_before: datetime | None = None
    local: bool = False


def score_submission(inputs: Path, out: Path, worker_data: Path, track: Tracker = untracked) -> Json:
    """Writes the results, or the reason that there are none, and returns what metrics.json holds."""
    phase, run = Phase(settings=Settings(), splits=[], digests={}), {}
    try:
        with _blame("organizer_error", "settings", f"The phase's settings cannot be read. {_TELL_ORGANIZERS}"):
            phase = Phase.model_validate_json((inputs / "ref/settings.json").read_bytes())
        if phase.not_before and datetime.now(UTC) < phase.not_before:
            raise Failure("failed", "phase", f"This phase does not start until {phase.not_before:%Y-%m-%d %H:%M} UTC.")
        run = _accept_ingestion(inputs / "res", phase)
        _raise_recorded_failure(run)
        references = worker_data / phase.data_folder / "reference" if phase.data_folder else inputs / "ref"
        with noting_assumptions() as notices:
            evaluations = [_evaluate(name, phase, references, inputs / "res", track) for name in phase.splits]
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
        expected = isinstance(error, InputError)
        raise Failure(verdict, stage, message, str(error) if expected else repr(error), publish and expected) from None


def _accept_ingestion(res: Path, phase: Phase) -> Json:
    """The ingestion program's record, if it can be trusted. Codabench starts scoring whatever happened before."""
    if _exit_code(res, "exitCode") is not None:
        raise Failure(
            "failed",
            "submission",
            "The submission has its own command, which is not allowed. Remove its metadata file.",
        )
    if phase.settings.kind == "transcripts":
        return {}
    unfinished = "The ingestion program did not finish. Submit again, and tell the organizers if it happens twice."
    with _blame("organizer_error", "ingestion", unfinished):
        # It exits 0 whenever it has written a record. Otherwise the record may be one that the submission shipped.
        if _exit_code(res, "ingestionExitCode") not in (None, "0"):
            raise Failure("organizer_error", "ingestion", unfinished)
        run: Json = json.loads((res / "ingestion.json").read_bytes())
        if run["status"] == "completed" and list(run["splits"]) != phase.splits:
            raise Failure("organizer_error", "ingestion", f"Ingestion ran other splits. {_TELL_ORGANIZERS}")
    return run


def _exit_code(res: Path, key: str) -> str | None:
    """From the flat YAML that the worker writes."""
    record = (res / "metadata").read_text(errors="replace") if (res / "metadata").is_file() else ""
    found = re.search(rf"\b{key}:[ \t]*([^\s,}}]*)", record)
    return found[1] if found and found[1] not in ("null", "~", "") else None


def _raise_recorded_failure(run: Json) -> None:
    if run and run["status"] != "completed":
        raise Failure(run["status"], **run["failure"])


def _evaluate(name: str, phase: Phase, references: Path, res: Path, track: Tracker) -> Evaluation:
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
        hypotheses = read_predictions(
            _find_transcripts(res) if by_line else res / f"{name}.predict.csv", manifest, by_line
        )
        streams = read_partials(res / f"{name}.partial_results.json", onsets) if streamed else {}
    with _blame("organizer_error", "scoring", f"The references cannot be scored. {_TELL_ORGANIZERS}"):
        return evaluate(Split(name, manifest, hypotheses, onsets, streams), settings, track)


def digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _find_transcripts(res: Path) -> Path:
    """At the top, or in the one folder that a zip wraps everything in."""
    for pattern in ("*", "*/*"):
        found = [path for path in res.glob(pattern) if path.name.lower() == "transcripts.txt" and not path.is_symlink()]
        if len(found) == 1:
            return found[0]
    raise InputError("It must hold one file named transcripts.txt, and none named metadata or metadata.yaml.")
