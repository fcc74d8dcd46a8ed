"""`asr-challenge run`: a submission through the same two programs as on Codabench."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asr_ingestion.failures import Failure as Refusal
from asr_ingestion.leftovers import remove
from asr_ingestion.logs import LOG
from asr_ingestion.submission import unpack
from asr_ingestion.supervisor import RECORD
from asr_scoring import outputs
from asr_scoring.errors import InputError
from asr_scoring.metrics import Failure, Json, Result
from asr_scoring.program import Phase, score_submission

from . import computer, dataset
from .competition import Options
from .container import Engine
from .display import Display
from .problems import Problems
from .programs import ingestion_job
from .run_folder import RAW_FILES, Work, clear_results, require_ours, split_files, working_in


@dataclass(frozen=True)
class Rehearsal:
    submission: Path
    options: Options
    out: Path
    python: Path | None = None
    hidden: Sequence[Path] = ()  # Besides the data that is run.
    image: str | None = None

    def __post_init__(self) -> None:
        if not self.submission.exists():
            raise InputError(f"There is no submission at {self.submission}. Give a folder or a zip.")
        if self.submission.resolve() == self.out.resolve():
            raise InputError("--out must not be the submission's own folder.")

    def read_data(self, folder: Path, names: list[str], display: Display) -> list[dataset.Split]:
        require_ours(self.out, [LOG, *split_files(RAW_FILES, names)])
        problems, settings = Problems(), self.options.scoring
        splits = dataset.read(folder, names, settings, problems, display.track, settings.kind != "transcripts")
        try:
            problems.refuse()
        except InputError as error:
            if not any((self.out / name).exists() for name in outputs.FILES):  # Bad data costs no earlier result.
                failure = Failure("organizer_error", "data", "The data cannot be used.", str(error))
                outputs.write(Result(settings, failure=failure), self.out, local=True)
            raise
        for warning in problems.warnings:
            display.say(warning)
        return splits

    def run(self, splits: list[dataset.Split], display: Display) -> tuple[Json, Json]:
        """What metrics.json holds, and the ingestion program's record."""
        engine = Engine.with_image(self.image) if self.image else None
        with working_in(self.out) as work:
            references = {split.name: dataset.write_references(split, work.ref) for split in splits}
            phase = Phase(settings=self.options.scoring, splits=list(references), digests=references, local=True)
            (work.ref / "settings.json").write_text(phase.model_dump_json(), encoding="utf-8")
            runs_code = self.options.kind != "transcripts"
            inputs = {
                split.name: dataset.write_input(split, work.input_data, display.track, copy=bool(engine))
                for split in splits
                if runs_code
            }
            job = ingestion_job(self.options, inputs, rehearsal=True)
            try:
                if not runs_code:
                    self._hand_over(work)
                elif engine:
                    engine.ingest(job, self.submission.resolve(), splits, work, display)
                else:
                    computer.ingest(job, self.submission.resolve(), self.python, splits, self.hidden, work, display)
            except Refusal as refusal:
                clear_results(work.out, raw=True)
                failure = Failure("failed", refusal.stage, refusal.message, refusal.detail)
                return outputs.write(Result(self.options.scoring, failure=failure), work.out, local=True), {}
            clear_results(work.out, raw=True)
            record = json.loads((work.res / RECORD).read_bytes()) if runs_code and (work.res / RECORD).exists() else {}
            for name in (LOG, *split_files(RAW_FILES, inputs)) if runs_code else ():
                if (work.res / name).exists():
                    shutil.copyfile(work.res / name, work.out / name)
            if engine:
                return engine.score(work), record
            return score_submission(work.folder / "input", work.out, work.folder, display.track), record

    def _hand_over(self, work: Work) -> None:
        """With no ingestion program, Codabench gives scoring the submission's own files."""
        remove(work.res)
        if self.submission.is_file() and self.submission.suffix.lower() == ".txt":
            work.res.mkdir()
            shutil.copyfile(self.submission, work.res / "transcripts.txt")
            return
        unpack(self.submission.resolve(), work.res, {work.out})
        if any((work.res / name).exists() for name in ("metadata", "metadata.yaml")):
            raise Refusal("submission", "Codabench drops a submission that has a file named metadata. Remove it.")
