"""One run through both programs, in containers that are a second wall around the sandbox.

Ingestion's container has this phase's audio, and no references, other audio or key. Scoring's has no network.
"""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import LOG, RECORD, UNCOUNTED_S, Job, RunFailure, remove, unpack
from asr_scoring.interface.results import NotScored, Result, write_result

from ..codabench.record.notes import Plan
from ..programs import SETTINGS, job_json
from ..running.containers.engine import Engine
from ..running.containers.errors import EngineError
from ..running.containers.worker import Worker, WorkerSettings
from ..store.run_folder import RAW_FILES, names_for

MAX_PROCESSES = 16_384  # With their threads.
MEMORY_SHARE = 0.95  # Of the machine's. The rest is for Docker and this program.
RESERVED_BYTES = 10**9  # A container is killed before it takes the last of a disk.
MAX_OUTPUT_BYTES = 512 * 2**20
SCORING_S = 3600
_CLEARING_S = 600
_LOOK_S, _LONGEST_BETWEEN_QUESTIONS_S = 1, 120


class ContainedRun:
    def __init__(self, engine: Engine, plan: Plan, phase: int, data: Path, folder: Path, containers: Path) -> None:
        self._phase, self._data_folder, self._folder = plan.phases[phase], plan.data_folder, folder
        self._job = Job(**self._phase.ingestion) if self._phase.ingestion else None
        self._scratch, self.outputs = folder / "scratch", folder / "outputs"
        settings = replace(WorkerSettings.read(os.environ), use_gpu=bool(self._job and self._job.device == "gpu"))
        memory = int(MEMORY_SHARE * engine.info["MemTotal"])
        limits = {"mem_limit": memory, "memswap_limit": memory, "pids_limit": MAX_PROCESSES, "cgroupns": "private"}
        self._worker = Worker(engine, plan.image, settings, containers, data, limits=limits)
        self._disks = [folder, Path(engine.info.get("DockerRootDir", "/"))]
        self._was_cancelled = False

    def count_this_start(self) -> int:
        self._worker.clear_up()  # After a worker that was killed.
        remove(self._scratch)
        (self._scratch / "new").mkdir(parents=True)
        with (self._folder / "starts").open("ab") as starts:
            starts.write(b".")
            return starts.tell()

    def fail(self, failure: NotScored) -> None:
        write_result(Result(self._phase.scoring.settings, failure=failure), self._scratch / "new", local=False)
        self._finish()

    def run(self, upload: Path, is_cancelled: Callable[[], bool]) -> None:
        """Afterwards `outputs` has its files. If the engine or the disk fails, it raises and there are none."""
        inputs, new, scoring = self._scratch / "input", self._scratch / "new", self._phase.scoring
        try:
            unpack(upload, self._scratch / "submission" if self._job else inputs / "res")
        except RunFailure as refusal:
            return self.fail(NotScored("failed", refusal.stage, refusal.message, refusal.detail))
        if self._job:
            self._ingest(self._job, inputs / "res", is_cancelled)
            if self._was_cancelled:
                return self.fail(NotScored("failed", "cancelled", "It was cancelled."))
        else:
            remove(inputs / "res/metadata")  # Scoring would take it for the worker's.
        (inputs / "ref").mkdir()
        (inputs / "ref" / SETTINGS).write_bytes(job_json(scoring))
        worker = replace(
            self._worker,
            settings=replace(self._worker.settings, use_gpu=False, network_disabled=True),
            data_parts=[f"{self._data_folder}/reference"],
        )
        with self._watched(SCORING_S, lambda: False):
            status = worker.score(inputs, new, lambda _: None)
        if not (new / "metrics.json").exists():
            message = f"The scoring program ended with status {status}, and no result. Please tell the organizers."
            return self.fail(NotScored("organizer_error", "scoring", message))
        for name in (RECORD, *names_for(RAW_FILES, scoring.splits), LOG) if self._job else ():
            with suppress(FileNotFoundError):
                (inputs / "res" / name).replace(new / name)
        return self._finish()

    def _ingest(self, job: Job, results: Path, is_cancelled: Callable[[], bool]) -> None:
        (input_data := self._scratch / "input_data").mkdir()
        (input_data / SETTINGS).write_bytes(job_json(job))
        parts = names_for(("audio/*", "manifest/*.csv"), job.splits)
        worker = replace(self._worker, data_parts=[f"{self._data_folder}/input/{part}" for part in parts])
        with self._watched(2 * job.limit_s + UNCOUNTED_S + _CLEARING_S, is_cancelled):
            status = worker.ingest(self._scratch / "submission", input_data, results, lambda _: None)
        for path in list(results.iterdir()):
            if path.stat().st_size > MAX_OUTPUT_BYTES:
                path.unlink()
        (results / "metadata").write_text(f"ingestionExitCode: {status}\n", encoding="ascii")

    def _finish(self) -> None:
        for path in (self._scratch / "new").iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        (self._scratch / "new").rename(self.outputs)
        remove(self._scratch)

    @contextmanager
    def _watched(self, longest_s: float, is_cancelled: Callable[[], bool]) -> Iterator[None]:
        """Kills the container when its time is up, a disk is nearly full, or its owner has cancelled it."""
        has_ended, began = threading.Event(), time.monotonic()

        def watch_the_limits() -> None:
            while not has_ended.wait(_LOOK_S):
                if self._was_cancelled or time.monotonic() - began > longest_s or self._free_bytes() < RESERVED_BYTES:
                    with suppress(EngineError):
                        self._worker.kill()

        def ask_the_server() -> None:
            while not has_ended.wait(min(max(2, (time.monotonic() - began) / 4), _LONGEST_BETWEEN_QUESTIONS_S)):
                if is_cancelled() and not has_ended.is_set():
                    self._was_cancelled = True

        for watch in watch_the_limits, ask_the_server:
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()

    def _free_bytes(self) -> int:
        return min(shutil.disk_usage(disk).free for disk in self._disks if os.path.exists(disk))
