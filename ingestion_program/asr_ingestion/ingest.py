"""One run from start to end: setup, trial, Pass 2, Pass 1. It holds the clock, the audio and the output files.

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
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from . import journal as journals
from . import kernel, leftovers, outside_files, pass2, preparation
from .batch import Batch
from .clips import Clip, public_clip, read_clips
from .confinement import UNCONFINED, Confinement
from .failures import Failure, OrganizerError, Stopped
from .job import Job, read_job
from .journal import Journal, Json
from .logs import LOG, Log, printable
from .machine import Appetite, Machine, survey
from .runner import Runner
from .traces import Traces
from .workspace import furnish

RECORD = "ingestion.json"
MAX_FAULTS_SHOWN = 5
_UNFINISHED_WORK = (journals.NAME, outside_files.NAME)
_SCORED_FILES = (RECORD, "*.predict.csv", "*.partial_results.json")


def ingest(input_data: Path, submission: Path, output: Path, worker_data: Path) -> None:
    record: Json = {"format": 2, "status": "completed", "notices": []}
    output.mkdir(parents=True, exist_ok=True)
    mode, job, started_empty = output.stat().st_mode, None, not any(output.iterdir())
    try:
        try:
            job = read_job(input_data / "settings.json")
        finally:
            _clear(output, keep=(*_UNFINISHED_WORK, LOG) if job and job.computer else ())
        _run(job, input_data, submission, output, worker_data, record)
    except Exception as error:
        record |= _ending(error, job)
    if output.stat().st_mode != mode:  # On a worker, nothing stops setup from changing modes.
        output.chmod(mode)
    if job and job.computer:
        _write_local_record(output, record)
        return
    (output / RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
    if started_empty and any(any(submission.glob(pattern)) for pattern in _SCORED_FILES):
        # A worker that has not copied the submission here beforehand may copy it over these files afterwards.
        shutil.copytree(output, output / f"results-{secrets.token_hex(8)}")


def _ending(error: Exception, job: Job | None) -> Json:
    """The record's account of a run that did not complete."""
    local = bool(job and job.computer)
    if isinstance(error, OSError):
        if local:
            raise Stopped(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.")
        error = OrganizerError("ingestion", f"The worker cannot read or write a file ({error.strerror}).", repr(error))
    failure = error if isinstance(error, Failure) else OrganizerError("ingestion", "Ingestion broke.", repr(error))
    status = "failed"
    if isinstance(failure, OrganizerError):
        if local:
            raise Stopped(f"{failure.message} {failure.detail}".strip())
        status = "organizer_error"
        failure.message += " This is not the submission's fault; please tell the organizers."
    if not (job and job.rehearsal):
        print(printable(f"Failed at stage {failure.stage}: {failure.message}".encode(errors="replace")))
    return {"status": status, "failure": asdict(failure)}


def _write_local_record(output: Path, record: Json) -> None:
    """Whole or not at all. The journal stays, so that nothing is lost if the disk fills now."""
    try:
        (output / f"{RECORD}.part").write_text(json.dumps(record, indent=2), encoding="utf-8")
        (output / f"{RECORD}.part").replace(output / RECORD)
    except OSError as error:
        raise Stopped(f"{output}: {error.strerror}.") from None


def _clear(output: Path, keep: tuple[str, ...]) -> None:
    """Codabench has copied the submission's files here, and would score or upload them."""
    if not all(leftovers.remove(path) for path in list(output.iterdir()) if path.name not in keep):
        raise SystemExit("The output folder cannot be emptied.")


def _run(job: Job, input_data: Path, submission: Path, output: Path, worker_data: Path, record: Json) -> None:
    if job.not_before and (start := datetime.fromisoformat(job.not_before)) > datetime.now(UTC):
        raise Failure("phase", f"This phase does not start until {start:%Y-%m-%d %H:%M} UTC.")
    journal = Journal(output)
    if not job.computer:  # Its size would show a model how long each utterance's id is, and so hint at the split.
        (output / journals.NAME).unlink()
    clips = read_clips(worker_data / job.data_folder / "input" if job.data_folder else input_data, job)
    hidden = [input_data, output, worker_data, *map(Path, job.computer.hidden if job.computer else ())]
    machine = survey(with_gpus=job.track == 1 and job.device != "cpu")
    record |= {"machine": machine.describe(), "elapsed_s": journal.elapsed_s}
    _require_gpu(job, machine, record)
    # Only a container is wholly the run's own. This program may also be started by hand, on any computer.
    in_container = not job.computer and os.path.ismount(output)
    with ExitStack() as cleanup:
        cleanup.callback(lambda: record.update(elapsed_s=journal.elapsed_s))
        workspace = Path(job.computer.workspace if job.computer else tempfile.mkdtemp(prefix="asr-")).resolve()
        if not job.computer:
            cleanup.callback(leftovers.remove, workspace)
        if not journal.has("trial", public_clip()):
            furnish(workspace, submission, job, hidden)
        confinement = Confinement(job, hidden, workspace, bool(machine.gpus), in_container)
        record["confined"] = confinement.active
        if job.computer and confinement.has_broker and not journal.has("trial", public_clip()):
            (output / outside_files.NAME).write_bytes(b"")
        own_folders = [job.computer.private_view, *job.computer.writable] if job.computer else []
        traces = Traces(
            [workspace, *map(Path, own_folders), *([submission] if in_container else [])], hidden, in_container
        )
        log = cleanup.enter_context(closing(Log(output / LOG, hosted=not job.rehearsal)))
        runner = Runner(job, machine, confinement, workspace, log, journal)
        if not confinement.active:
            _warn_of_running_unconfined(runner, journal, record)
        kernel.adopt_orphans()
        sys.meta_path.clear()  # Setup may rewrite any module on disk, so from here on nothing can be imported.
        _run_stages(runner, journal, traces, clips, record)


def _require_gpu(job: Job, machine: Machine, record: Json) -> None:
    """On CPUs a model may pass the time limit, or quietly take smaller weights."""
    if job.device != "gpu" or machine.gpus:
        return
    if not job.rehearsal:
        advice = "Start the worker with USE_GPU=true and check nvidia-smi, or set `device: cpu` in the competition."
        raise OrganizerError("gpu", "This competition runs on GPUs, and this worker has none that works.", advice)
    record["notices"].append({"message": "No working GPU was found, so the model ran on CPUs. The workers have GPUs."})


def _warn_of_running_unconfined(runner: Runner, journal: Journal, record: Json) -> None:
    record["notices"].append({"message": f"{UNCONFINED}, so this one ran unconfined."})
    runner.progress.say(f"Warning: {UNCONFINED}. The submission is about to run unconfined, with all your rights.")
    if runner.job.computer and (seconds := runner.job.computer.warning_s):
        runner.progress.say(f"Unless you trust its code, press Ctrl-C within {seconds:g} seconds.")
        time.sleep(seconds)
        journal.forgive(seconds)


def _run_stages(runner: Runner, journal: Journal, traces: Traces, clips: list[Clip], record: Json) -> None:
    job = runner.job
    if not journal.has("trial", runner.public_clip):
        preparation.set_up(runner)
        journal.add("trial", runner.public_clip, preparation.try_out(runner)._asdict())
    record["setup_s"] = journal.elapsed_s
    appetite = Appetite(**journal.result("trial", runner.public_clip))
    record["workers"] = workers = min(job.workers or runner.machine.workers(appetite), len(clips))
    if job.track == 2:
        record["retakes"] = pass2.run(runner, journal, traces, clips)
        if record["retakes"]:
            message = f"The machine was busy for part of Pass 2. Retakes: {record['retakes']:,}."
            record["notices"].append({"message": message})
    batch = Batch(runner, journal, clips)
    batch.run(workers)
    if batch.retired:
        message = (
            f"{batch.retired} of {workers} workers ran out of memory or did not start; the others did their share."
        )
        record["notices"].append({"message": message})
    record["model"] = appetite._replace(memory_mb=max(appetite.memory_mb, batch.peak_memory_mb))._asdict()
    record["splits"] = {
        split: _write_split(journal, split, [clip for clip in clips if clip.split == split]) for split in job.splits
    }


def _write_split(journal: Journal, split: str, clips: list[Clip]) -> Json:
    journal.write_predictions(split, clips)
    compute_s, failed, notices = 0.0, 0, []
    for clip in clips:
        result = journal.result("pass1", clip)
        compute_s += result["seconds"]
        failed += "fault" in result
        if "fault" in result and failed <= MAX_FAULTS_SHOWN:
            notices.append(result["fault"])
    if failed:
        notices.insert(0, {"message": f"{split}: {failed:,} of {len(clips):,} utterances failed and count as empty."})
    if streamed := [clip for clip in clips if journal.has("pass2", clip)]:
        journal.write_partials(split, streamed)
        if thinned := sum("thinned" in journal.result("pass2", clip) for clip in streamed):
            message = f"{split}: {thinned} utterances passed the cap on partials. Latency is not affected."
            notices.append({"message": message})
    return {
        "compute_s": compute_s,
        "audio_s": sum(clip.seconds for clip in clips),
        "failed": failed,
        "notices": notices,
    }
