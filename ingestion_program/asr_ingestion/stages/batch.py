"""Pass 1: workers take clips from one queue, longest first. A fault costs one utterance and one process."""

import random
import signal
import time
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass

from ..clips import Clip
from ..failures import RunFailure
from ..journal import Journal
from ..machine import usage
from ..sandbox.process import BROKE_PROTOCOL, ModelProcess
from ..untrusted import host
from . import ports
from .supervisor import Supervisor, hung

MAX_FAILED_SHARE = 0.05
ALWAYS_ALLOWED_FAILURES = 3


@dataclass
class Worker:
    """It loads, runs the public clip, and then has one test `clip` after another."""

    number: int
    model: ModelProcess
    since: float
    timeout_s: float
    oom_kills: int
    loaded: bool = False
    clip: Clip | None = None


class Batch:
    def __init__(self, supervisor: Supervisor, journal: Journal, clips: list[Clip]) -> None:
        self._supervisor, self._journal = supervisor, journal
        self._sizes = Counter(clip.split for clip in clips)
        done = [clip for clip in clips if journal.has("pass1", clip)]
        self._failed = Counter(clip.split for clip in done if "fault" in journal.result("pass1", clip))
        pending = [clip for clip in clips if not journal.has("pass1", clip)]
        random.SystemRandom().shuffle(pending)  # Or clips of one length would come split by split.
        self._queue = deque(sorted(pending, key=lambda clip: -clip.samples))
        self._workers: list[Worker] = []
        self.retired = 0
        self.has_fixed_port = False
        self.peak_memory_mb = 0.0
        supervisor.progress.begin("pass1", len(done), len(clips))

    def run(self, workers: int, ports_in_trial: Collection[int]) -> None:
        """A model that listens on a port starts alone. If the port is fixed, its copies would talk to each other."""
        with self._supervisor.stage("pass1"):
            if ports_in_trial and self._queue:
                self._start_worker(0)
                while self._workers and not self._workers[0].clip:
                    self._wait_and_check()
                self.has_fixed_port = any(set(ports_in_trial) & set(ports.of(each.model)) for each in self._workers)
            if not self.has_fixed_port:
                for number in range(len(self._workers), min(workers, len(self._queue))):
                    self._start_worker(number)
            while self._queue or any(worker.clip for worker in self._workers):
                self._wait_and_check()

    def _wait_and_check(self) -> None:
        self._supervisor.wait(min(worker.since + worker.timeout_s for worker in self._workers))
        for worker in self._workers[:]:
            self._check_on(worker)

    def _start_worker(self, number: int) -> None:
        model = self._supervisor.start_model(number)
        self._workers.append(Worker(number, model, time.monotonic(), self._supervisor.job.load_s, usage.oom_kills()))

    def _stop_worker(self, worker: Worker) -> None:
        self._workers.remove(worker)
        self._supervisor.stop(worker.model)

    def _check_on(self, worker: Worker) -> None:
        model = worker.model
        replies = [reply for reply in model.replies if reply.kind != host.PARTIAL]
        model.replies.clear()
        if [reply.kind for reply in replies] == [host.FINAL if worker.loaded else host.READY]:
            if worker.clip:
                self._record(worker.clip, text=replies[0].text, seconds=replies[0].time - worker.since)
                worker.clip = None
            if not model.fault:
                self._send_next_clip(worker)
                return
        elif replies:
            model.fault = BROKE_PROTOCOL
        elif not model.fault and time.monotonic() > worker.since + worker.timeout_s:
            model.fault = hung(worker.timeout_s)
        if model.fault:
            self._replace(worker)

    def _send_next_clip(self, worker: Worker) -> None:
        supervisor = self._supervisor
        if not worker.loaded:
            worker.loaded, worker.timeout_s = True, supervisor.first_clip_timeout_s()
            worker.since = time.monotonic()
            worker.model.send_public_clip()
        elif self._queue:
            worker.clip = self._queue.popleft()
            worker.timeout_s, pcm = supervisor.job.timeout_s(worker.clip.seconds), worker.clip.pcm()
            worker.since = time.monotonic()
            worker.model.send(host.WHOLE, pcm)
        else:
            peak = usage.peak_memory_mb(usage.descendants(worker.model.pid))
            self.peak_memory_mb = max(self.peak_memory_mb, peak)
            self._stop_worker(worker)

    def _replace(self, worker: Worker) -> None:
        self._stop_worker(worker)
        clip = worker.clip
        killed_for_memory = worker.model.exit_code == -signal.SIGKILL and usage.oom_kills() > worker.oom_kills
        if self._workers and (killed_for_memory or not clip):
            # Too many workers for the memory is our misjudgement, and costs the submission nothing.
            self._queue.extendleft([clip] if clip else [])
            self.retired += 1
            return
        if not clip:
            if self._queue:
                raise self._supervisor.describe(worker.model, "The model", "while starting for Pass 1")
            return
        failure = self._supervisor.describe(worker.model, "The model", f"in Pass 1 of {clip.split}", clip)
        seconds = time.monotonic() - worker.since
        fault = {"message": failure.message, "detail": failure.detail}
        self._record(clip, text="", seconds=seconds, fault=fault, cause=failure.cause)
        self._failed[clip.split] += 1
        failed, size = self._failed[clip.split], self._sizes[clip.split]
        if failed > max(ALWAYS_ALLOWED_FAILURES, MAX_FAILED_SHARE * size):
            message = f"{failed:,} of the {size:,} utterances of {clip.split} failed, over {MAX_FAILED_SHARE:.0%}."
            raise RunFailure(
                "pass1", f"{message} The last time: {failure.message}", failure.detail, cause=failure.cause
            )
        if self._queue:
            self._start_worker(worker.number)

    def _record(self, clip: Clip, **result: object) -> None:
        self._journal.add("pass1", clip, result)
        self._supervisor.progress.advance()
