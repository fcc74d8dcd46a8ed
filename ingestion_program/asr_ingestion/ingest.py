"""One run from start to end: it checks the data, builds the sandbox, runs the stages and records how that ended.

ingestion.json    how the run ended, for the scoring program
submission.log    what the submission printed
results-*/        a copy of the results, only if the worker will put the submission's files over it
"""

import errno
import json
import os
import secrets
import shutil
import sys
import time
import warnings
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from . import endings
from .clips import public_clip, read_clips
from .failures import UNCOUNTED_S, OrganizerError, RunFailure, Stopped
from .job import Job, read_job
from .journal import JOURNAL, Journal
from .logs import LOG, Log, printable
from .machine.capacity import Machine, survey
from .record import RECORD, Record
from .removal import remove
from .sandbox import snapshot
from .sandbox.linux import kernel
from .sandbox.policy import Confinement
from .sandbox.run_folders import RunFolders, choose_folders
from .sandbox.traces import Traces
from .sandbox.workspace import create_workspace
from .stages.sequence import run_stages
from .stages.supervisor import Supervisor
from .submission import all_of, digest_of, file_digests

_UNFINISHED_WORK = (JOURNAL, snapshot.SAVED)
_RESULTS_OF_A_SPLIT = ("*.predict.csv", "*.partial_results.json")
_LONGEST_CLEARING_S = 300


def ingest(input_data: Path, submission: Path, output: Path, worker_data: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    # A worker that has not copied the submission here beforehand may copy it over our results afterwards.
    may_be_overwritten = not any(output.iterdir()) and any(
        any(submission.glob(pattern)) for pattern in (RECORD, *_RESULTS_OF_A_SPLIT)
    )
    run, job, started = _Run(input_data, submission, output, worker_data), None, time.monotonic()
    try:
        try:
            job = read_job(input_data / "settings.json")
        finally:
            if not _clear(output, keep=(*_UNFINISHED_WORK, LOG) if job and job.users_computer else ()):
                raise SystemExit("The output folder cannot be emptied.")
        run.go(job)
    except KeyboardInterrupt:  # No submission can signal this process, but it can outlast the worker's patience.
        if not job or time.monotonic() - started < job.limit_s:
            (output / RECORD).unlink(missing_ok=True)
        raise
    except Exception as error:
        run.fail(error, job)
    if job and job.users_computer:
        try:  # The journal stays, so that nothing is lost if the disk fills now.
            _write_record(output, run.record)
        except OSError as error:
            raise Stopped(f"{output}: {error.strerror}.") from None
        return
    results = [name.replace("*", split) for split in run.record.get("splits", ()) for name in _RESULTS_OF_A_SPLIT]
    with suppress(RunFailure), endings.deadline(_LONGEST_CLEARING_S):
        _clear(output, keep=(LOG, RECORD, *results))
    _write_record(output, run.record)
    if may_be_overwritten:
        (spare := output / f"results-{secrets.token_hex(8)}").mkdir()
        for name in (name for name in (*results, RECORD) if (output / name).exists()):
            shutil.copyfile(output / name, spare / name)


def _write_record(output: Path, record: Record) -> None:
    """Whole or not at all."""
    (output / f"{RECORD}.part").write_text(json.dumps(record, indent=2), encoding="utf-8")
    (output / f"{RECORD}.part").replace(output / RECORD)


def _clear(output: Path, keep: tuple[str, ...]) -> bool:
    """Codabench has copied the submission's files here, and would score or upload whatever it finds."""
    removed = [remove(path) for path in list(output.iterdir()) if path.name not in keep]
    return all(removed)


class _Run:
    def __init__(self, input_data: Path, submission: Path, output: Path, worker_data: Path) -> None:
        self._input_data, self._submission, self._output, self._worker_data = (
            input_data,
            submission,
            output,
            worker_data,
        )
        self.record: Record = {"format": 3, "status": "completed", "notices": []}
        self._supervisor: Supervisor | None = None  # From the moment at which submitted code may run.

    def go(self, job: Job) -> None:
        _require_open_phase(job)
        output, record, journal = self._output, self.record, Journal(self._output)
        if not job.users_computer:  # Its size would show a model how long each id is, and so hint at the split.
            (output / JOURNAL).unlink()
        clips = read_clips(self._worker_data / job.data_folder / "input" if job.data_folder else self._input_data, job)
        machine = survey(with_gpus=job.device != "cpu")
        record["machine"], record["elapsed_s"] = machine.describe(), journal.elapsed_s
        _require_gpu(job, machine, record)

        with ExitStack() as at_exit:
            at_exit.callback(lambda: record.update({"elapsed_s": journal.elapsed_s}))
            folders = choose_folders(job, self._submission, output, [self._input_data, self._worker_data])
            if not journal.has("trial", public_clip()):
                self._copy_the_submission(job, folders)
            confinement = Confinement(job, folders, bool(machine.gpus))
            record["confined"] = confinement.active
            record["notices"] += ({"message": limit} for limit in confinement.limits)
            traces = Traces(_traced_folders(job, folders), folders.hidden, folders.in_container)
            log = at_exit.enter_context(closing(Log(output / LOG, job.hosted)))
            supervisor = Supervisor(job, machine, confinement, folders, log, journal)
            if not confinement.active:
                _warn_of_running_unconfined(supervisor, journal, record)
            self._stop_trusting_the_system(job)
            self._supervisor = supervisor
            if not job.users_computer:  # There, someone can press Ctrl-C.
                at_exit.enter_context(endings.deadline(2 * job.limit_s + UNCOUNTED_S))
            run_stages(supervisor, journal, traces, clips, record)

    def _copy_the_submission(self, job: Job, folders: RunFolders) -> None:
        if job.users_computer and (after_setup := snapshot.of_setup(job.users_computer)) and after_setup.exists():
            after_setup.restore()
            return
        try:
            create_workspace(folders.workspace, folders.upload, job)
        except OSError as error:
            if job.users_computer or folders.had_little_room or error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise RunFailure("submission", "The submission is too large for the worker's disk.") from None
        if job.hosted and folders.upload.is_dir():  # For a local run, the command knows this.
            self.record["submission"] = digest_of(file_digests(folders.upload, all_of(folders.upload).files))

    def _stop_trusting_the_system(self, job: Job) -> None:
        """Setup may rewrite any module on disk. So nothing is imported from here on, and no source file is opened."""
        if job.hosted:
            _write_record(self._output, endings.recorded(endings.ENDED, self.record))
            print("This log ends when the model is first sent test audio.", flush=True)
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        sys.tracebacklimit = 0
        warnings.simplefilter("ignore")
        kernel.adopt_orphans()
        sys.meta_path.clear()

    def fail(self, error: Exception, job: Job | None) -> None:
        if job and job.users_computer:
            failure = endings.on_a_users_computer(error)
        else:
            failure = endings.on_a_worker(error, self._supervisor)
        self.record = endings.recorded(failure, self.record)
        if not job or (job.hosted and not (self._supervisor and self._supervisor.log.sealed)):
            print(printable(f"Failed at stage {failure.stage}: {failure.message}".encode(errors="replace")))


def _require_open_phase(job: Job) -> None:
    if job.not_before and (start := datetime.fromisoformat(job.not_before)) > datetime.now(UTC):
        raise RunFailure("phase", f"This phase does not start until {start:%Y-%m-%d %H:%M} UTC.")


def _traced_folders(job: Job, folders: RunFolders) -> list[Path]:
    if computer := job.users_computer:
        return [folders.workspace, *map(Path, (computer.private_view, *computer.writable))]
    # Even where the upload is read-only, its pages can be cached.
    return [folders.workspace, folders.upload] if folders.in_container else [folders.workspace]


def _require_gpu(job: Job, machine: Machine, record: Record) -> None:
    """On CPUs a model may pass the time limit, or quietly take smaller weights."""
    if job.device != "gpu" or machine.gpus:
        return
    if job.hosted:
        advice = "Start the worker with USE_GPU=true and check nvidia-smi, or set `device: cpu` in the competition."
        raise OrganizerError("gpu", "This competition runs on GPUs, and this worker has none that works.", advice)
    record["notices"].append({"message": "No working GPU was found, so the model ran on CPUs. The workers have GPUs."})


def _warn_of_running_unconfined(supervisor: Supervisor, journal: Journal, record: Record) -> None:
    why = supervisor.confinement.why_not_active
    record["notices"].append({"message": f"{why}. This one ran unconfined."})
    supervisor.progress.say(f"Warning: {why}. The submission is about to run unconfined, with all your rights.")
    if supervisor.job.users_computer and (seconds := supervisor.job.users_computer.warning_s):
        supervisor.progress.say(f"Unless you trust its code, press Ctrl-C within {seconds:g} seconds.")
        time.sleep(seconds)
        journal.forgive(seconds)
