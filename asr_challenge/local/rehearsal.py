"""`asr-challenge run`: a submission through the same two programs as on Codabench."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from asr_ingestion.interface import RECORD, RunFailure, remove, unpack
from asr_scoring.interface import (
    InputError,
    Metrics,
    NotScored,
    Record,
    Result,
    ScoringJob,
    score_submission,
    write_result,
)

from ..competition import Options
from ..data import dataset
from ..display import Display
from ..problems import Problems
from ..programs import ingestion_job
from ..results import known_references, output_folder
from ..results.run_folder import RAW_FILES, RESULT_FILES, names_for, publish_run
from . import without_docker
from .environments import short_hash
from .submitted_text import named_variables
from .work_folder import Work, working_in

if TYPE_CHECKING:
    from .in_docker import InDocker


class Finished(NamedTuple):
    metrics: Metrics
    record: Record | None  # The ingestion program's; None if it did not run.
    folder: Path


def origin_of(submission: Path, data: Path, splits: list[str], options: Options, python: Path | None) -> str:
    """The same for a command that is given again, and different for any other."""
    variables = named_variables(submission.resolve()) if submission.exists() else {}
    settings = options.model_dump(exclude={"workers"})
    return short_hash((submission.resolve(), data.resolve(), splits, settings, python, variables))


@dataclass(frozen=True)
class Rehearsal:
    submission: Path
    options: Options
    out: Path
    python: Path | None = None
    hidden: Sequence[Path] = ()  # Besides the data that is run.
    image: str | None = None
    fresh: bool = False
    origin: str = ""  # Tells this run's work from another's, in a default folder.

    def __post_init__(self) -> None:
        if not self.submission.exists():
            raise InputError(f"There is no submission at {self.submission}. Give a folder or a zip.")
        if self.submission.resolve() == self.out.resolve():
            raise InputError("--out must not be the submission's own folder.")

    def read_data(self, folder: Path, names: list[str], display: Display) -> list[dataset.Split]:
        runs_code = self.options.traits.runs_code
        written = RESULT_FILES + RAW_FILES if runs_code else RESULT_FILES
        output_folder.require_replaceable(self.out, names_for(written, names))
        problems, settings = Problems(), self.options.scoring
        needs = dataset.Needs(settings, audio=runs_code, onsets=settings.traits.streams)
        splits = dataset.read(folder, names, needs, problems, display.track)
        known_references.note_references(folder / "manifest")
        try:
            problems.refuse()
        except InputError as error:
            if not (self.out / "metrics.json").exists():  # Bad data costs no earlier result.
                with output_folder.locked(self.out), output_folder.staging(self.out) as staged:
                    failure = NotScored("organizer_error", "data", "The data cannot be used.", str(error))
                    write_result(Result(settings, failure=failure), staged, local=True)
                    publish_run(staged, self.out)
            raise
        for warning in problems.warnings:
            display.say(warning)
        return splits

    def run(self, splits: list[dataset.Split], display: Display) -> Finished:
        docker = None
        if self.image:
            from .in_docker import InDocker  # Docker's library is slow to load.

            docker = InDocker(self.image, self.options)
        known_references.note_results(self.out)
        with working_in(self.out, self.origin) as work:
            try:
                record = self._ingest(splits, docker, work, display)
                failure = None
            except RunFailure as refusal:
                record, failure = None, NotScored("failed", refusal.stage, refusal.message, refusal.detail)
            with output_folder.staging(work.folder) as staged:
                if failure:
                    document = write_result(Result(self.options.scoring, failure=failure), staged, local=True)
                elif docker:
                    document = docker.score(work, staged)
                else:
                    document = score_submission(work.folder / "input", staged, work.folder, display.track)
                for name in names_for(RAW_FILES, [split.name for split in splits]) if record else ():
                    if (work.res / name).exists():
                        shutil.copyfile(work.res / name, staged / name)
                finished = Finished(document, record, publish_run(staged, self.out))
        if work.containers.exists():
            display.say(
                f"A container left files that only root can delete. Run `sudo rm -r {quote(str(work.folder))}`."
            )
        return finished

    def _ingest(
        self, splits: list[dataset.Split], docker: "InDocker | None", work: Work, display: Display
    ) -> Record | None:
        references = {split.name: dataset.write_references(split, self.options.scoring, work.ref) for split in splits}
        scoring_job = ScoringJob(settings=self.options.scoring, splits=list(references), digests=references, local=True)
        (work.ref / "settings.json").write_text(scoring_job.model_dump_json(), encoding="utf-8")
        if not self.options.traits.runs_code:
            self._hand_over(work)
            return None
        inputs = {each.name: dataset.write_input(each, work.input_data, display.track, bool(docker)) for each in splits}
        submission = self.submission.resolve()
        if docker:
            docker.ingest(ingestion_job(self.options, inputs, "docker"), submission, splits, work, display)
        else:
            without_docker.ingest(
                self.options, inputs, submission, self.python, splits, self.hidden, work, display, self.fresh
            )
        record: Record | None = json.loads((work.res / RECORD).read_bytes()) if (work.res / RECORD).exists() else None
        return record

    def _hand_over(self, work: Work) -> None:
        """With no ingestion program, Codabench gives scoring the submission's own files."""
        remove(work.res)
        if self.submission.is_file() and self.submission.suffix.lower() == ".txt":
            work.res.mkdir()
            shutil.copyfile(self.submission, work.res / "transcripts.txt")
            return
        unpack(self.submission.resolve(), work.res, {work.out})
        if any((work.res / name).exists() for name in ("metadata", "metadata.yaml")):
            raise RunFailure("submission", "Codabench drops a submission that has a file named metadata. Remove it.")
