"""Pass 1: workers take clips from one queue, longest first. A fault costs one utterance and one process."""

import random
import signal
import time
from collections import Counter, deque
from dataclasses import dataclass

from . import host, machine
from .clips import Clip
from .failures import Failure
from .journal import Journal
from .process import BROKE_PROTOCOL, ModelProcess
from .runner import Runner, hung

MAX_FAILED_SHARE = 0.05
ALWAYS_ALLOWED_FAILURES = 3


@dataclass
class Worker:
    """It loads, runs the public clip, and then has one test `clip` after another."""

    number: int
    model: ModelProcess
    since: float
    patience: float
    oom_kills: int
    loaded: bool = False
    clip: Clip | None = None


class Batch:
    def __init__(self, runner: Runner, journal: Journal, clips: list[Clip]) -> None:
        self._runner, self._journal = runner, journal
        self._sizes = Counter(clip.split for clip in clips)
        done = [clip for clip in clips if journal.has("pass1", clip)]
        self._failed = Counter(clip.split for clip in done if "fault" in journal.result("pass1", clip))
        pending = [clip for clip in clips if not journal.has("pass1", clip)]
        random.SystemRandom().shuffle(pending)  # Or clips of one length would come split by split.
        self._queue = deque(sorted(pending, key=lambda clip: -clip.samples))
        self._workers: list[Worker] = []
        self.retired = 0
        self.peak_memory_mb = 0.0
        runner.progress.begin("pass1", len(done), len(clips))

    def run(self, workers: int) -> None:
        with self._runner.stage("pass1"):
            for number in range(min(workers, len(self._queue))):
                self._hire(number)
            while self._queue or any(worker.clip for worker in self._workers):
                self._runner.wait(min(worker.since + worker.patience for worker in self._workers))
                for worker in self._workers[:]:
                    self._attend(worker)

    def _hire(self, number: int) -> None:
        model = self._runner.start_model(number)
        self._workers.append(Worker(number, model, time.monotonic(), self._runner.job.load_s, machine.oom_kills()))

    def _dismiss(self, worker: Worker) -> None:
        self._workers.remove(worker)
        self._runner.stop(worker.model)

    def _attend(self, worker: Worker) -> None:
        model = worker.model
        replies = [reply for reply in model.replies if reply.kind != host.PARTIAL]
        model.replies.clear()
        if [reply.kind for reply in replies] == [host.FINAL if worker.loaded else host.READY]:
            if worker.clip:
                self._record(worker.clip, text=replies[0].text, seconds=replies[0].time - worker.since)
                worker.clip = None
            if not model.fault:
                self._feed(worker)
                return
        elif replies:
            model.fault = BROKE_PROTOCOL
        elif not model.fault and time.monotonic() > worker.since + worker.patience:
            model.fault = hung(worker.patience)
        if model.fault:
            self._replace(worker)

    def _feed(self, worker: Worker) -> None:
        runner = self._runner
        if not worker.loaded:
            worker.loaded, worker.patience, pcm = True, runner.first_clip_patience(), runner.public_pcm
        elif self._queue:
            worker.clip = self._queue.popleft()
            worker.patience, pcm = runner.job.patience(worker.clip.seconds), worker.clip.pcm()
            runner.log.heard_test_audio = True
        else:
            peak = machine.memory_mb(machine.descendants(worker.model.pid), "VmHWM")
            self.peak_memory_mb = max(self.peak_memory_mb, peak)
            self._dismiss(worker)
            return
        worker.since = time.monotonic()
        worker.model.send(host.WHOLE, pcm)

    def _replace(self, worker: Worker) -> None:
        self._dismiss(worker)
        clip = worker.clip
        crowded = worker.model.exit_code == -signal.SIGKILL and machine.oom_kills() > worker.oom_kills
        if self._workers and (crowded or not clip):
            # Too many workers for the memory is our misjudgement, and costs the submission nothing.
            self._queue.extendleft([clip] if clip else [])
            self.retired += 1
            return
        if not clip:
            if self._queue:
                raise self._runner.describe(worker.model, "The model", "while starting for Pass 1")
            return
        failure = self._runner.describe(worker.model, "The model", f"in Pass 1 of {clip.split}", clip)
        seconds = time.monotonic() - worker.since
        self._record(clip, text="", seconds=seconds, fault={"message": failure.message, "detail": failure.detail})
        self._failed[clip.split] += 1
        failed, size = self._failed[clip.split], self._sizes[clip.split]
        if failed > max(ALWAYS_ALLOWED_FAILURES, MAX_FAILED_SHARE * size):
            message = f"{failed:,} of the {size:,} utterances of {clip.split} failed, over {MAX_FAILED_SHARE:.0%}."
            raise Failure("pass1", f"{message} The last time: {failure.message}", failure.detail)
        if self._queue:
            self._hire(worker.number)

    def _record(self, clip: Clip, **result: object) -> None:
        self._journal.add("pass1", clip, result)
        self._runner.progress.advance()
