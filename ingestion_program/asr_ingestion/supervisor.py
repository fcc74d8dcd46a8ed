"""One run from start to end: setup, trial, Pass 2, Pass 1. It holds the clock, the audio and the output files.

ingestion.json    how the run ended, for the scoring program; written last
submission.log    what the submission printed
"""

import json
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from . import journal as journals
from . import kernel, leftovers, preparation, streaming
from .batch import Batch
from .clips import Clip, public_clip, read_clips
from .confinement import UNCONFINED, Confinement
from .failures import Failure, OrganizerError
from .job import Job, read_job
from .journal import Journal, Json
from .logs import LOG, Log, printable
from .machine import Appetite, survey
from .runner import Runner
from .workspace import furnish

RECORD = "ingestion.json"
MAX_FAULTS_SHOWN = 5


def ingest(input_data: Path, submission: Path, output: Path, worker_data: Path) -> None:
    record: Json = {"format": 1, "status": "completed", "notices": []}
    output.mkdir(parents=True, exist_ok=True)
    mode, job = output.stat().st_mode, None
    try:
        try:
            job = read_job(input_data / "settings.json")
        finally:
            _clear(output, keep=(journals.NAME, LOG) if job and job.computer else ())
        _run(job, input_data, submission, output, worker_data, record)
    except Exception as error:
        failure = error if isinstance(error, Failure) else OrganizerError("ingestion", "Ingestion broke.", repr(error))
        record |= {"status": "failed", "failure": asdict(failure)}
        if isinstance(failure, OrganizerError):
            record["status"] = "organizer_error"
            record["failure"]["message"] += " This is not the submission's fault; please tell the organizers."
        if not (job and job.rehearsal):
            print(printable(f"Failed at stage {failure.stage}: {failure.message}".encode(errors="replace")))
    output.chmod(mode)  # Landlock does not stop a submission from changing modes.
    (output / journals.NAME).unlink(missing_ok=True)
    (output / RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")


def _clear(output: Path, keep: tuple[str, ...]) -> None:
    """Codabench has copied the submission's files here, and would score or upload them."""
    if not all(leftovers.remove(path) for path in list(output.iterdir()) if path.name not in keep):
        raise SystemExit("The output folder cannot be emptied.")


def _run(job: Job, input_data: Path, submission: Path, output: Path, worker_data: Path, record: Json) -> None:
    if job.not_before and (start := datetime.fromisoformat(job.not_before)) > datetime.now(UTC):
        raise Failure("phase", f"This phase does not start until {start:%Y-%m-%d %H:%M} UTC.")
    journal = Journal(output)
    clips = read_clips(worker_data / job.data_folder / "input" if job.data_folder else input_data, job)
    hidden = [input_data, output, worker_data, *map(Path, job.computer.hidden if job.computer else ())]
    machine = survey(with_gpus=job.track == 1)
    record["machine"] = machine.describe()
    with ExitStack() as cleanup:
        cleanup.callback(lambda: record.update(elapsed_s=journal.elapsed_s))
        workspace = Path(job.computer.workspace if job.computer else tempfile.mkdtemp(prefix="asr-")).resolve()
        if not job.computer:
            cleanup.callback(leftovers.remove, workspace)
        if not journal.has("trial", public_clip()):
            furnish(workspace, submission, job, hidden)
        confinement = Confinement(job, hidden, workspace, gpu=bool(machine.gpus))
        record["confined"] = confinement.active
        if not confinement.active:
            record["notices"].append({"message": f"{UNCONFINED}, so this one ran unconfined."})
        log = cleanup.enter_context(closing(Log(output / LOG, hosted=not job.rehearsal)))
        runner = Runner(job, machine, confinement, workspace, log, journal.started)
        kernel.adopt_orphans()
        sys.meta_path.clear()  # Setup may rewrite any module on disk, so from here on nothing can be imported.
        _run_stages(runner, journal, clips, record)


def _run_stages(runner: Runner, journal: Journal, clips: list[Clip], record: Json) -> None:
    job = runner.job
    if not journal.has("trial", runner.public_clip):
        preparation.set_up(runner)
        journal.add("trial", runner.public_clip, preparation.try_out(runner)._asdict())
    record["setup_s"] = journal.elapsed_s
    appetite = Appetite(**journal.result("trial", runner.public_clip))
    record["workers"] = workers = min(job.workers or runner.machine.workers(appetite), len(clips))
    if job.track == 2:
        streaming.run(runner, journal, clips)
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
