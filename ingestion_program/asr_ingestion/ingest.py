"""One run from start to end: it checks the data, builds the sandbox, runs the stages and records how that ended.

ingestion.json    how the run ended, for the scoring program; written last
submission.log    what the submission printed
results-*/        a copy of all output, only if the worker will put the submission's files over it
"""

import json
import os
import secrets
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from .clips import public_clip, read_clips
from .failures import OrganizerError, RunFailure, Stopped
from .job import Job, read_job
from .journal import JOURNAL, Journal
from .logs import LOG, Log, printable
from .machine.capacity import Machine, survey
from .record import RECORD, Record, RecordedFailure
from .sandbox import cleanup, snapshot
from .sandbox.linux import kernel
from .sandbox.outside_files import OUTSIDE_FILES
from .sandbox.policy import Confinement
from .sandbox.private_view import SCRATCH_PREFIX
from .sandbox.traces import Traces
from .sandbox.workspace import create_workspace
from .stages.sequence import run_stages
from .stages.supervisor import Supervisor

_OUTPUT_ON_A_WORKER = Path("/app/output")
_UNFINISHED_WORK = (JOURNAL, OUTSIDE_FILES, snapshot.SAVED)
_SCORED_FILES = (RECORD, "*.predict.csv", "*.partial_results.json")


def ingest(input_data: Path, submission: Path, output: Path, worker_data: Path) -> None:
    record: Record = {"format": 2, "status": "completed", "notices": []}
    output.mkdir(parents=True, exist_ok=True)
    mode, job, started_empty = output.stat().st_mode, None, not any(output.iterdir())
    try:
        try:
            job = read_job(input_data / "settings.json")
        finally:
            _clear(output, keep=(*_UNFINISHED_WORK, LOG) if job and job.users_computer else ())
        _run(job, input_data, submission, output, worker_data, record)
    except Exception as error:
        _record_failure(error, job, record)
    if output.stat().st_mode != mode:  # On a worker, nothing stops setup from changing modes.
        output.chmod(mode)
    if job and job.users_computer:
        _write_local_record(output, record)
        return
    (output / RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
    if started_empty and any(any(submission.glob(pattern)) for pattern in _SCORED_FILES):
        # A worker that has not copied the submission here beforehand may copy it over these files afterwards.
        shutil.copytree(output, output / f"results-{secrets.token_hex(8)}")


def _record_failure(error: Exception, job: Job | None, record: Record) -> None:
    """On a user's computer, a fault that is not the submission's stops the run instead, so that it can resume."""
    local = bool(job and job.users_computer)
    if isinstance(error, OSError):
        if local:
            raise Stopped(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.")
        error = OrganizerError("ingestion", f"The worker cannot read or write a file ({error.strerror}).", repr(error))
    failure = (
        error
        if isinstance(error, RunFailure)
        else OrganizerError("ingestion", "The ingestion program hit a fault of its own.", repr(error))
    )
    record["status"] = "failed"
    if isinstance(failure, OrganizerError):
        if local:
            raise Stopped(f"{failure.message} {failure.detail}".strip())
        record["status"] = "organizer_error"
        failure.message += " This is not the submission's fault; please tell the organizers."
    if not job or job.hosted:
        print(printable(f"Failed at stage {failure.stage}: {failure.message}".encode(errors="replace")))
    record["failure"] = RecordedFailure(
        stage=failure.stage, message=failure.message, detail=failure.detail, publish_detail=failure.publish_detail
    )


def _write_local_record(output: Path, record: Record) -> None:
    """Whole or not at all. The journal stays, so that nothing is lost if the disk fills now."""
    try:
        (output / f"{RECORD}.part").write_text(json.dumps(record, indent=2), encoding="utf-8")
        (output / f"{RECORD}.part").replace(output / RECORD)
    except OSError as error:
        raise Stopped(f"{output}: {error.strerror}.") from None


def _clear(output: Path, keep: tuple[str, ...]) -> None:
    """Codabench has copied the submission's files here, and would score or upload them."""
    if not all(cleanup.remove(path) for path in list(output.iterdir()) if path.name not in keep):
        raise SystemExit("The output folder cannot be emptied.")


def _run(job: Job, input_data: Path, submission: Path, output: Path, worker_data: Path, record: Record) -> None:
    if job.not_before and (start := datetime.fromisoformat(job.not_before)) > datetime.now(UTC):
        raise RunFailure("phase", f"This phase does not start until {start:%Y-%m-%d %H:%M} UTC.")
    if job.not_after and datetime.fromisoformat(job.not_after) < datetime.now(UTC):
        raise RunFailure("phase", "This phase is over. If you submitted before its deadline, tell the organizers.")
    journal = Journal(output)
    if not job.users_computer:  # Its size would show a model how long each utterance's id is, and so hint at the split.
        (output / JOURNAL).unlink()
    clips = read_clips(worker_data / job.data_folder / "input" if job.data_folder else input_data, job)
    hidden = [input_data, output, worker_data, *map(Path, job.users_computer.hidden if job.users_computer else ())]
    machine = survey(with_gpus=job.device != "cpu")
    record["machine"], record["elapsed_s"] = machine.describe(), journal.elapsed_s
    _require_gpu(job, machine, record)
    # Only a container is wholly the run's own. This program may also be started by hand, on any computer.
    in_container = not job.users_computer and output == _OUTPUT_ON_A_WORKER and os.path.ismount(output)
    with ExitStack() as at_exit:
        at_exit.callback(lambda: record.update({"elapsed_s": journal.elapsed_s}))
        workspace = Path(
            job.users_computer.workspace if job.users_computer else tempfile.mkdtemp(prefix=SCRATCH_PREFIX)
        ).resolve()
        if not job.users_computer:
            at_exit.callback(cleanup.remove, workspace)
            at_exit.callback(snapshot.discard, output)
        if not journal.has("trial", public_clip()):
            if job.users_computer and (after_setup := snapshot.of_setup(job.users_computer)) and after_setup.exists():
                after_setup.restore()
            else:
                create_workspace(workspace, submission, job, hidden)
        confinement = Confinement(job, hidden, workspace, bool(machine.gpus), in_container)
        record["confined"] = confinement.active
        record["notices"] += ({"message": limit} for limit in confinement.limits)
        if job.users_computer and confinement.has_broker and not journal.has("trial", public_clip()):
            (output / OUTSIDE_FILES).write_bytes(b"")
        own_folders = [workspace]
        if job.users_computer:
            own_folders += map(Path, (job.users_computer.private_view, *job.users_computer.writable))
        elif in_container:
            own_folders.append(submission)  # Even where it is read-only, its pages can be cached.
        traces = Traces(own_folders, hidden, in_container)
        log = at_exit.enter_context(closing(Log(output / LOG, job.hosted)))
        supervisor = Supervisor(job, machine, confinement, workspace, log, journal)
        if not confinement.active:
            _warn_of_running_unconfined(supervisor, journal, record)
        kernel.adopt_orphans()
        sys.meta_path.clear()  # Setup may rewrite any module on disk, so from here on nothing can be imported.
        run_stages(supervisor, journal, traces, clips, record)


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
