"""`run --docker`: runs the two programs in the workers' image."""

import json
import os
import signal
from collections import deque
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import Job, remove, survey, unpack
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.results import Metrics

from ..competition import Options
from ..display import Display
from ..programs import SETTINGS, job_json
from ..store.run import read_run
from ..submission.files import SubmittedFiles
from .containers.engine import Engine
from .containers.errors import EngineError, GpuError
from .containers.worker import Worker, WorkerSettings
from .work_folder import Work

_KILLED, _INTERRUPTED, _TERMINATED = 128 + 9, 128 + signal.SIGINT, 128 + signal.SIGTERM
_LINES_SHOWN = 20


class InDocker:
    def __init__(self, image: str, options: Options) -> None:
        try:
            self._engine = Engine()
        except EngineError as error:
            raise EngineError(f"{error} `asr-challenge run` without --docker needs no engine.") from None
        if not self._engine.find_image(image):
            raise InputError(f"There is no image {image} here. Pull it, or run `asr-challenge image`.")
        self._image = image
        has_gpus = options.on_gpus and bool(survey(with_gpus=True).gpus)
        self._settings = replace(WorkerSettings.read(os.environ), use_gpu=has_gpus)

    def ingest(self, job: Job, submission: SubmittedFiles, work: Work, display: Display) -> None:
        copy = work.folder / "ingested_program"
        for path in work.fingerprint, work.res, copy:  # A run in a container never resumes.
            remove(path)
        unpack(submission.root, copy, submission.chosen)
        (work.input_data / SETTINGS).write_bytes(job_json(job))

        def show(line: str) -> None:
            try:
                display.follow(json.loads(line))
            except (ValueError, TypeError):
                display.say(line)

        try:
            status = self._worker(work).ingest(copy, work.input_data, work.res, show)
        except GpuError as error:
            raise GpuError(f"{error} To run on CPUs instead, set CUDA_VISIBLE_DEVICES=-1.") from None
        if status:
            remove(work.res)
            raise InputError(self._failure("ingestion", status))

    def score(self, work: Work, out: Path) -> Metrics:
        lines: deque[str] = deque(maxlen=_LINES_SHOWN)
        try:
            status = self._worker(work).score(work.folder / "input", out, lines.append)
            if not (out / "metrics.json").exists():
                raise InputError("\n".join([self._failure("scoring", status), *lines]))
        except BaseException:
            remove(work.res)  # Or the work folder would be kept, for a run that cannot resume.
            raise
        return read_run(out).metrics

    def _worker(self, work: Work) -> Worker:
        return Worker(self._engine, self._image, self._settings, work.containers)

    def _failure(self, program: str, status: int) -> str:
        if status == _KILLED:
            return (
                f"The {program} container was killed, by `docker kill` or for lack of memory. "
                "Run the command again; with --workers 1 it needs the least memory."
            )
        if status in (_INTERRUPTED, _TERMINATED):
            return f"The {program} container was stopped, by `docker stop` or by the engine. Run the command again."
        return (
            f"The {program} program cannot run in {self._image} (exit status {status}). "
            "Build the image again with `asr-challenge image`."
        )
