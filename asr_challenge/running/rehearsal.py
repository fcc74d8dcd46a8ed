"""`asr-challenge run`: a submission through the same two programs as on Codabench."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from asr_ingestion.interface import RECORD, RunFailure, remove, unpack
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.results import Metrics, NotScored, Record, Result, RunFacts, write_result
from asr_scoring.interface.scoring import score_submission
from asr_scoring.interface.settings import __version__

from ..competition import Options
from ..data import dataset
from ..data.decoded_clips import DecodedClips
from ..data.design import require_different_ids
from ..data.listening import recordings_of
from ..data.selection import Selection
from ..display import Display, one_line
from ..problems import Problems
from ..programs import SETTINGS, ProgramData, job_json, shared_language
from ..store import output_folder
from ..store.ledger import stamp
from ..store.run_folder import RAW_FILES, RESULT_FILES, WORK, names_for, publish_run
from ..submission.files import SubmittedFiles, files_of
from . import without_docker
from .environments import short_hash
from .given import Given, survey
from .variables import for_the_record, notes_on
from .work_folder import Work, working_in

if TYPE_CHECKING:
    from .in_docker import InDocker


class Finished(NamedTuple):
    metrics: Metrics
    record: Record | None  # The ingestion program's; None if it did not run.
    folder: Path


def origin_of(submission: Path, data: Path, splits: list[str], options: Options, *flags: object) -> str:
    """The same for a command that is given again, and different for any other."""
    settings = options.model_dump(exclude={"workers"})
    return short_hash((submission.resolve(), data.resolve(), splits, settings, flags))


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
    quick: bool = False
    selection: Selection = field(default_factory=Selection)
    variables: Mapping[str, str] = field(default_factory=dict)
    read: Sequence[Path] = ()
    # For a sweep, whose runs share one setup. Setup may store its own path, so they share their work folder too.
    work_in: Path | None = None
    setup_copy: Path | None = None
    inputs: tuple[SubmittedFiles, Given] | None = None
    keeps_earlier: bool = False  # `out` has a clean result of this very run, which a disturbed one is not to replace.
    # For a zip that must run with nothing of this computer's: the folder or zip that the user named.
    like_a_worker: Path | None = None
    title: str = ""  # The competition's.
    stands_for: Sequence[str] = ()  # The real splits, where made-up clips are run in their place.

    def __post_init__(self) -> None:
        if not self.submission.exists():
            raise InputError(f"There is no submission at {self.submission}. Give a folder or a zip.")
        if self.submission.resolve() == self.out.resolve():
            raise InputError("--out must not be the submission's own folder.")

    def _private(self, splits: list[dataset.Split]) -> set[Path]:
        """The data and the results that a submission is kept from."""
        audio = {
            split.audio(each).resolve().parent
            for split in splits
            for each in split.manifest.utterances.values()
            if each.audio
        }
        manifests = {path.resolve() for split in splits for path in split.manifest.path.parent.iterdir()}
        out = (self.work_in or self.out).resolve()
        return {out, out / WORK, splits[0].folder.resolve(), *audio, *manifests, *self.hidden}

    def find_inputs(self, splits: list[dataset.Split], display: Display) -> tuple[SubmittedFiles, Given]:
        private = self._private(splits)
        files = files_of(self.submission, private)
        runs_here = self.options.traits.runs_code and not self.image
        given = survey(self.read, files, self.python, private, runs_here and not self.like_a_worker)
        if files.left_out:
            display.say(one_line(f"Left out, as from an upload: {', '.join(files.left_out)}."))
        for note in notes_on(self.variables, files, given):
            display.say(f"Note: {note}")
        return files, given

    def fingerprint(self, files: SubmittedFiles, given: Given, splits: list[dataset.Split]) -> dict[str, str]:
        """A digest of each thing that makes a result, under the name by which a message calls it."""
        data = [
            (
                split.name,
                split.streamed,
                split.word_times,
                [(each, stamp(split.audio(each))) for each in split.manifest.utterances.values()],
            )
            for split in splits
        ]
        settings = self.options.model_dump(exclude={"workers", *self.options.PAGE_TEXTS})  # Those change no result.
        return {
            "asr-challenge's version": __version__,
            "the submission": files.digest,
            "the data": short_hash(data),
            "a setting": short_hash(
                (settings, self.quick, self.python, self.selection, sorted(self.variables.items()))
            ),
            **given.digests,
        }

    def read_data(
        self, folder: Path, names: list[str], display: Display, record_failure: bool = True
    ) -> list[dataset.Split]:
        runs_code = self.options.traits.runs_code
        output_folder.require_replaceable(self.out, names_for(RESULT_FILES + RAW_FILES, names))
        problems, settings = Problems(), self.options.scoring
        needs = dataset.Needs(
            settings,
            runs_code,
            settings.traits.streams,
            may_lack_onsets=True,
            selection=self.selection,
            decoded=DecodedClips(),
        )
        splits = dataset.read(folder, names, needs, problems, display.track)
        if not runs_code:
            require_different_ids(splits, problems)
        try:
            problems.refuse()
        except InputError as error:
            if record_failure and not (self.out / "metrics.json").exists():  # Bad data costs no earlier result.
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
            from .in_docker import InDocker

            docker = InDocker(self.image, self.options)
        files, given = self.inputs or self.find_inputs(splits, display)
        with working_in(self.work_in or self.out, self.origin) as work:
            try:
                record = self._ingest(files, given, splits, docker, work, display)
                failure = None
            except RunFailure as refusal:
                record, failure = None, NotScored("failed", refusal.stage, refusal.message, refusal.detail)
            with output_folder.staging(work.folder) as staged:
                if failure:
                    result = Result(
                        self.options.scoring, failure=failure, facts=self._facts(files), about=self._about(splits)
                    )
                    document = write_result(result, staged, local=True)
                elif docker:
                    document = docker.score(work, staged)
                else:
                    document = score_submission(work.folder / "input", staged, work.folder, display.track)
                for name in names_for(RAW_FILES, [split.name for split in splits]) if record else ():
                    if (work.res / name).exists():
                        shutil.copyfile(work.res / name, staged / name)
                folder = publish_run(staged, self.out, is_worse=self.keeps_earlier and document["run"]["disturbed"])
                finished = Finished(document, record, folder)
        if work.containers.exists():
            display.say(
                f"A container left files that only root can delete. Run `sudo rm -r {quote(str(work.folder))}`."
            )
        return finished

    def _about(self, splits: list[dataset.Split]) -> dict[str, str]:
        variables = (f"{name}={value}" for name, value in for_the_record(self.variables).items())
        about = {
            "Competition": self.title or self.options.traits.title,
            "Run": " ".join([self.submission.resolve().name, *variables]),
            "Data": f"{splits[0].folder.resolve().name}: {', '.join(split.name for split in splits)}",
        }
        return {name: one_line(value) for name, value in about.items()}

    def _facts(self, files: SubmittedFiles) -> RunFacts:
        facts = RunFacts(submission=files.digest, variables=for_the_record(self.variables))
        facts["estimate"] = self.quick and self.options.traits.streams
        return {**facts, "sample": str(self.selection)} if self.selection else facts

    def _ingest(
        self,
        files: SubmittedFiles,
        given: Given,
        splits: list[dataset.Split],
        docker: "InDocker | None",
        work: Work,
        display: Display,
    ) -> Record | None:
        data, names = ProgramData(self.options, work.input_data, work.ref), [split.name for split in splits]
        data.write(splits, display, copy_audio=bool(docker))
        scoring = data.scoring_job(
            names,
            local=True,
            facts=self._facts(files),
            recordings=recordings_of(splits, self.out),
            about=self._about(splits),
        )
        (work.ref / SETTINGS).write_bytes(job_json(scoring))
        if not self.options.traits.runs_code:
            self._hand_over(files, work)
            return None
        job = data.ingestion_job(names, "docker")
        job = replace(job, quick=self._facts(files)["estimate"], variables=dict(self.variables))
        if self.stands_for:
            job = replace(job, language=shared_language(self.options, self.stands_for), fills_batches=True)
        if docker:
            docker.ingest(job, files, work, display)
        else:
            here = without_docker.Here(
                self.python, self.options.torch, given, self.fresh, self.setup_copy, self.like_a_worker
            )
            without_docker.ingest(job, files, self.fingerprint(files, given, splits), work, here, display)
        record: Record | None = json.loads((work.res / RECORD).read_bytes()) if (work.res / RECORD).exists() else None
        return record

    def _hand_over(self, files: SubmittedFiles, work: Work) -> None:
        """With no ingestion program, Codabench gives scoring the submission's own files."""
        remove(work.res)
        if self.submission.is_file() and self.submission.suffix.lower() == ".txt":
            work.res.mkdir()
            shutil.copyfile(self.submission, work.res / "transcripts.txt")
            return
        unpack(files.root, work.res, files.chosen)
        if any((work.res / name).exists() for name in ("metadata", "metadata.yaml")):
            raise RunFailure("submission", "Codabench drops a submission that has a file named metadata. Remove it.")
