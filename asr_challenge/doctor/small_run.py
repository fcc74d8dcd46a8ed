"""Runs the doctor's own submission through both programs, as on Codabench, on a second of silence.

The data folder is mounted as it always is, and none of it is sent to the model.
"""

import json
import shutil
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from asr_ingestion.interface import LOG, RECORD, SAMPLE_RATE
from asr_scoring.interface.reading import ONSET
from asr_scoring.interface.results import Record
from asr_scoring.interface.settings import Settings

from ..competition import Options
from ..data import audio, dataset
from ..display import Display
from ..problems import Problems
from ..programs import SETTINGS, ProgramData, job_json
from ..running.containers.worker import Worker
from ..store.run import read_run
from .findings import Findings
from .image import REBUILD
from .inside import model
from .inside.model import Attempt

_SPLIT = "doctor"
_TIME_LIMIT_S = 600


@dataclass(frozen=True)
class Ingested:
    record: Record
    attempts: dict[str, Attempt]  # Of an attempt that was made at several stages, the first failure.


class SmallRun:
    def __init__(self, worker: Worker, options: Options, folder: Path, display: Display, findings: Findings) -> None:
        self._worker, self._options, self._findings = worker, options, findings
        self._submission, self._input_data = folder / "submission", folder / "input_data"
        self._scoring_input, self._output = folder / "input", folder / "output"
        self._results = self._scoring_input / "res"
        in_english = options.model_copy(update=dict(Settings(kind=options.kind)))
        self._data = ProgramData(in_english, self._input_data, self._scoring_input / "ref")
        self._write_data(folder / "data", display)

    def _write_data(self, folder: Path, display: Display) -> None:
        folder.mkdir()
        audio.write(folder / "silence.wav", [bytes(2 * SAMPLE_RATE)])
        dataset.write_manifest(folder, _SPLIT, ("id", "audio_filepath", "text"), [("1", "silence.wav", model.TEXT)])
        dataset.write_manifest(folder, f"{_SPLIT}_streaming", ("id", ONSET), [("1", 0)])
        needs = dataset.Needs(self._data.options.scoring, audio=True, onsets=self._options.traits.streams)
        self._data.write(dataset.read(folder, [_SPLIT], needs, Problems(), display.track), display, copy_audio=True)
        (self._data.references / SETTINGS).write_bytes(job_json(self._data.scoring_job([_SPLIT])))

    def ingest(self, on_gpus: bool) -> Ingested | None:
        """None if the program left no record."""
        self._submission.mkdir(exist_ok=True)
        for name in "model.py", "setup.sh":
            shutil.copyfile(Path(model.__file__).with_name(name), self._submission / name)
        (self._submission / model.WANTS_GPU).unlink(missing_ok=True)
        if on_gpus:
            (self._submission / model.WANTS_GPU).touch()
        job = replace(
            self._data.ingestion_job([_SPLIT], "codabench"),
            device="gpu" if on_gpus else "cpu",
            time_limit_s=_TIME_LIMIT_S,
            workers=1,
        )
        (self._input_data / SETTINGS).write_bytes(job_json(job))
        last_line: deque[str] = deque([""], maxlen=1)
        if status := self._worker.ingest(self._submission, self._input_data, self._results, last_line.append):
            self._findings.problem("Run", _crash("ingestion", status, last_line[0]))
            return None
        return Ingested(json.loads((self._results / RECORD).read_bytes()), self._attempts())

    def _attempts(self) -> dict[str, Attempt]:
        log = self._results / LOG
        attempts: dict[str, Attempt] = {}
        for line in log.read_text("utf-8", errors="replace").splitlines() if log.exists() else ():
            if line.startswith(model.PREFIX):
                new = Attempt(*json.loads(line.removeprefix(model.PREFIX)))
                if attempts.setdefault(new.name, new).worked and not new.worked:
                    attempts[new.name] = new
        return attempts

    def hand_over_text(self) -> None:
        """In place of ingestion, where the competition runs no code."""
        self._results.mkdir()
        (self._results / "transcripts.txt").write_text(f"{model.TEXT}\n", encoding="utf-8")

    def score(self) -> None:
        last_line: deque[str] = deque([""], maxlen=1)
        status = self._worker.score(self._scoring_input, self._output, last_line.append)
        if not (self._output / "metrics.json").exists():
            self._findings.problem("Run", _crash("scoring", status, last_line[0]))
        elif status:
            reasons = " ".join(reason["message"] for reason in read_run(self._output).metrics["reasons"])
            self._findings.problem("Run", f"A small submission was not scored. {reasons}")
        else:
            self._findings.ok("Run", f"A small {self._options.traits.title} submission was scored as on Codabench.")


def _crash(program: str, status: int, last_line: str) -> str:
    cause = last_line.strip() or f"exit status {status}"
    return f"The {program} program cannot run in the image ({cause}). {REBUILD}"
