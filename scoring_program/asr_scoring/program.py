"""The scoring program as Codabench runs it.

ref/settings.json     this phase's `ScoringJob`
ref/manifest/         the references, unless they are in the worker's data folder
res/                  the ingestion program's output, or for `transcripts` the submission itself
"""

import errno
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import Field

from .api import noting_assumptions
from .documents import RECORD, Metrics, Record, RunFacts
from .errors import InputError, first_few
from .evaluation import Evaluation, Transcripts, evaluate
from .handover import UNFINISHED, Handover
from .reading.columns import ONSET
from .reading.manifests import to_manifest
from .reading.own_files import read_own_predictions, read_own_rows, write_own_predictions
from .reading.partials import to_streams
from .reading.predictions import read_predictions
from .reading.text_files import written_in
from .reading.word_times import read_word_times, word_times_beside
from .reference_set import Tracker, untracked
from .report.outputs import write_result
from .result import NotScored, Recordings, Result
from .settings import Settings
from .strict import Strict
from .text.search import TextSearch

_TELL_ORGANIZERS = "This is not the submission's fault; please tell the organizers."


class ScoringJob(Strict):
    """What one phase asks of the scoring program."""

    format: Literal[1, 2, 3] = 3
    settings: Settings
    splits: list[str]
    digests: dict[str, str]
    uploaded: list[str] = []  # noqa: RUF012  The splits that a transcripts.txt covers, if more than those.
    data_folder: str | None = None
    not_before: datetime | None = None
    not_after: datetime | None = Field(default=None, exclude=True)  # Format 2 has it.
    local: bool = False
    facts: dict[str, Any] = {}  # noqa: RUF012  For the `run` of metrics.json. pydantic copies a default.
    recordings: Recordings | None = None
    about: dict[str, str] = {}  # noqa: RUF012


def score_submission(
    inputs: Path, out: Path, worker_data: Path, track: Tracker = untracked, submission: Path | None = None
) -> Metrics:
    """Writes the results, or the reason that there are none, and returns what metrics.json holds."""
    job, record = ScoringJob(settings=Settings(), splits=[], digests={}), None
    try:
        with _blame("organizer_error", "settings", f"The phase's settings cannot be read. {_TELL_ORGANIZERS}"):
            job = ScoringJob.model_validate_json((inputs / "ref/settings.json").read_bytes())
        if job.not_before and datetime.now(UTC) < job.not_before:
            raise NotScored("failed", "phase", f"This phase does not start until {job.not_before:%Y-%m-%d %H:%M} UTC.")
        handover = Handover(inputs / "res", submission)
        handover.refuse_own_command()
        if job.settings.traits.runs_code:
            record = _read_record(handover.ingestion_output(job.splits), job)
            if record["status"] != "completed":
                raise _recorded_failure(record)
        references = worker_data / job.data_folder / "reference" if job.data_folder else inputs / "ref"
        languages = (job.settings.of_split(name).language for name in job.uploaded or job.splits)
        with noting_assumptions() as notices, written_in(*languages):
            read = [_read_references(name, job, references) for name in job.uploaded or job.splits]
            # Where no code is run, the test list is public and the file is the participant's own, so its faults show.
            unreadable, is_own_file = "The submission's output cannot be scored.", not job.settings.traits.runs_code
            with _blame("failed", "predictions", unreadable, publish=is_own_file):
                if is_own_file:
                    splits = _with_transcripts(read, job.splits, handover.transcripts())
                else:
                    splits = [_with_outputs(each, job, handover.ingestion_output(job.splits)) for each in read]
            with _blame("organizer_error", "scoring", f"The references cannot be scored. {_TELL_ORGANIZERS}"):
                evaluations = [evaluate(each, job.settings, track) for each in splits if each.name in job.splits]
        with _blame("organizer_error", "scoring", f"The scores cannot be computed. {_TELL_ORGANIZERS}"):
            result = Result(
                job.settings, evaluations, None, notices, record, cast(RunFacts, job.facts), job.recordings, job.about
            )
            document = write_result(
                result, out, job.local, private_text=_private_text(evaluations) if job.data_folder else None
            )
        # The submission's lines go by their order, which a corrected manifest may not keep. So they are stored by id.
        for split in (each.split for each in evaluations if not job.settings.traits.runs_code):
            write_own_predictions(out / f"{split.name}.predict.csv", split.hypotheses)
        return document
    except NotScored as failure:
        result = Result(job.settings, failure=failure, record=record, facts=cast(RunFacts, job.facts), about=job.about)
        # This page is not searched. Its text is ours or the submission's, which could test its guesses by a refusal.
        return write_result(result, out, job.local)


def _private_text(evaluations: list[Evaluation]) -> TextSearch:
    search = TextSearch()
    for utterances in (each.split.manifest.utterances for each in evaluations):
        search.add(list(utterances), (each.text or "".join(each.normalized[:1]) for each in utterances.values()))
    return search


def _recorded_failure(record: Record) -> NotScored:
    failure = record["failure"]
    return NotScored(
        "organizer_error" if record["status"] == "organizer_error" else "failed",
        failure["stage"],
        failure["message"],
        failure["detail"],
        failure["publish_detail"],
        failure.get("cause") or "ended",
    )


@contextmanager
def _blame(
    verdict: Literal["failed", "organizer_error"], stage: str, message: str, publish: bool = False
) -> Iterator[None]:
    """An error's own text may quote test data, so it is kept apart from the public message."""
    try:
        yield
    except NotScored:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # A full disk is no verdict, and there is no room to write one.
        expected = isinstance(error, InputError)
        raise NotScored(
            verdict, stage, message, str(error) if expected else repr(error), publish and expected
        ) from None


def _read_record(folder: Path, job: ScoringJob) -> Record:
    """Codabench starts scoring whatever became of ingestion, so there may be none."""
    with _blame("organizer_error", "ingestion", UNFINISHED):
        record: Record = json.loads((folder / RECORD).read_bytes())
        if record["status"] == "completed" and list(record["splits"]) != job.splits:
            raise NotScored("organizer_error", "ingestion", f"Ingestion ran other splits. {_TELL_ORGANIZERS}")
    return record


def _read_references(name: str, job: ScoringJob, references: Path) -> Transcripts:
    kind = job.settings.traits
    paths = [references / f"manifest/{name}.csv"]
    if kind.streams:
        paths.append(references / f"manifest/{name}_streaming.csv")
        paths += filter(Path.exists, [word_times_beside(paths[1])])
    stale = f"The references on this worker are missing, or are not those of this competition. {_TELL_ORGANIZERS}"
    with _blame("organizer_error", "references", stale):
        if manifest_digest(paths) != job.digests[name]:
            raise InputError(f"{paths[0]} differs from the one that was bundled. Copy worker_data again.")
        manifest = to_manifest(paths[0], read_own_rows(paths[0]), job.settings.groups, job.settings.metric_columns)
        # A local run may stream utterances whose onsets are not known.
        rows = read_own_rows(paths[1]) if kind.streams else {}
        onsets = {id_: float(row.cells[ONSET]) if row.cells[ONSET] else None for id_, row in rows.items()}
        word_times = read_word_times(paths[1], onsets) if kind.streams else {}
    return Transcripts(name, manifest, {}, onsets, word_times=word_times)


def _with_outputs(split: Transcripts, job: ScoringJob, res: Path) -> Transcripts:
    hypotheses = read_own_predictions(res / f"{split.name}.predict.csv")
    partials = res / f"{split.name}.partial_results.json"
    could_not_be_timed = job.facts.get("estimate") and not partials.exists()
    if not split.onsets or could_not_be_timed:
        return replace(split, hypotheses=hypotheses, onsets={})
    streams = to_streams(partials, json.loads(partials.read_bytes()), split.onsets)
    return replace(split, hypotheses=hypotheses, streams=streams)


def _with_transcripts(splits: list[Transcripts], scored: list[str], path: Path) -> list[Transcripts]:
    """One file covers all the splits, one after another."""
    utterances = {id_: each for split in splits for id_, each in split.manifest.utterances.items()}
    heard = read_predictions(path, replace(splits[0].manifest, utterances=utterances), by_line=True)
    later = (id_ for split in splits if split.name not in scored for id_ in split.manifest.utterances)
    if missing := [id_ for id_ in later if id_ not in heard]:  # No score would show that, until it is too late.
        raise InputError(f"It has no line for {first_few(missing)}. One file must cover the whole test list.")
    # An id that no split has is reported once, with the first.
    return [
        replace(
            split,
            hypotheses={
                id_: text
                for id_, text in heard.items()
                if id_ in split.manifest.utterances or (split is splits[0] and id_ not in utterances)
            },
        )
        for split in splits
    ]


def manifest_digest(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
