"""Takes a submission through its stages, and writes each split's results."""

from itertools import pairwise

from ..clips import Clip
from ..journal import Journal
from ..machine.capacity import ResourceUse
from ..machine.disturbance import CrowdWatch
from ..record import Cause, Record, RecordedModel, RecordedNotice, RecordedSplit
from ..sandbox.traces import Traces
from . import estimate, preparation, streaming
from .batch import Batch
from .clock import STEP_S
from .supervisor import Supervisor

MAX_FAULTS_SHOWN = 5
_FIXED_PORT = (
    "The model listens on the same port each time it starts. Copies of it would share that port, so Pass 1 ran only "
    "one. Let it take a free port, by binding to port 0."
)


def run_stages(supervisor: Supervisor, journal: Journal, traces: Traces, clips: list[Clip], record: Record) -> None:
    job = supervisor.job
    if not journal.has("trial", supervisor.public_clip):
        preparation.set_up_once(supervisor, record)
        use, ports = preparation.try_out(supervisor)
        journal.add("trial", supervisor.public_clip, {"use": use, "ports": ports})
    supervisor.confinement.end_preparation()
    record["setup_s"] = journal.elapsed_s
    trial = journal.result("trial", supervisor.public_clip)
    use = ResourceUse(*trial["use"])
    record["workers"] = workers = min(job.workers or supervisor.machine.workers(use), len(clips))
    if job.streams:
        try:
            record["retakes"] = streaming.run(supervisor, journal, traces, clips)
        except estimate.CannotBeTimed as cause:
            message = (
                f"This quick run has no latency, since the model cannot be timed so: {cause}. Run it in real time."
            )
            record["notices"].append({"message": message})
        if job.quick:
            _count_for_pass1_too(journal, clips)
        if record.get("retakes"):
            message = f"The machine was busy for part of Pass 2. Retakes: {record['retakes']:,}."
            record["notices"].append({"message": message})
    batch, crowd = Batch(supervisor, journal, clips), CrowdWatch(supervisor.share)
    batch.run(workers, ports_in_trial=trial["ports"])
    record["busy_in_pass1"] = crowd.was_crowded()
    if batch.has_fixed_port:
        record["workers"], record["has_fixed_port"] = 1, True
        record["notices"].append({"message": _FIXED_PORT})
    if failure := batch.batch_failure:
        message = f"{failure.message} The utterances of each batch that failed were run again one at a time."
        record["notices"].append({"message": message, "detail": failure.detail})
    if batch.retired:
        message = (
            f"{batch.retired} of {workers} workers ran out of memory or did not start; the others did their share."
        )
        record["notices"].append({"message": message})
    record["model"] = RecordedModel(
        threads=use.threads, memory_mb=max(use.memory_mb, batch.peak_memory_mb), load_s=use.load_s
    )
    record["splits"] = {
        split: _write_split(journal, split, [clip for clip in clips if clip.split == split]) for split in job.splits
    }


def _count_for_pass1_too(journal: Journal, clips: list[Clip]) -> None:
    """A quick run hears each clip only once."""
    for clip in clips:
        if journal.has("pass2", clip) and not journal.has("pass1", clip):
            streamed = journal.result("pass2", clip)
            ends = [0, *streamed["timing"]["chunk_done_times"], streamed["timing"]["final_visible_time"]]
            seconds = sum(end - max(number * STEP_S, before) for number, (before, end) in enumerate(pairwise(ends)))
            journal.add("pass1", clip, {"text": streamed["events"][-1]["text"], "seconds": seconds})


def _write_split(journal: Journal, split: str, clips: list[Clip]) -> RecordedSplit:
    journal.write_predictions(split, clips)
    compute_s, causes = 0.0, list[Cause]()
    notices: list[RecordedNotice] = []
    for clip in clips:
        result = journal.result("pass1", clip)
        compute_s += result["seconds"]
        if "fault" in result:
            causes.append(result["cause"])
            if len(causes) <= MAX_FAULTS_SHOWN:
                notices.append(result["fault"])
    if failed := len(causes):
        notices.insert(0, {"message": f"{split}: {failed:,} of {len(clips):,} utterances failed and count as empty."})
    if streamed := [clip for clip in clips if journal.has("pass2", clip)]:
        journal.write_partials(split, streamed)
        if thinned := sum("thinned" in journal.result("pass2", clip) for clip in streamed):
            message = f"{split}: {thinned} utterances passed the cap on partials. Past it, only first words were kept."
            notices.append({"message": message})
    audio_s = sum(clip.seconds for clip in clips)
    recorded = RecordedSplit(compute_s=compute_s, audio_s=audio_s, failed=failed, notices=notices)
    return {**recorded, "first_cause": causes[0]} if causes else recorded
