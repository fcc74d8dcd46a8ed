"""Pass 1: workers take batches of clips from one queue, longest first.

A fault costs one utterance: the clips of a batch that fails are tried again one at a time.
"""

import random
import signal
import time
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass, field

from ..clips import Clip
from ..failures import RunFailure
from ..journal import Journal
from ..machine import usage
from ..sandbox.process import BROKE_PROTOCOL, ModelProcess, Reply
from ..untrusted import host
from . import ports
from .supervisor import Supervisor, hung

MAX_FAILED_SHARE = 0.05
ALWAYS_ALLOWED_FAILURES = 3
_SHARE_FOR_A_BATCH = 0.05  # Of the time limit.
MAX_BATCH_S = 3600  # Of audio, since the supervisor holds a whole batch in memory.


@dataclass
class Worker:
    """It loads, runs the public clip, and then has one batch of test `clips` after another."""

    number: int
    model: ModelProcess
    since: float
    timeout_s: float
    oom_kills: int
    loaded: bool = False
    batch_size: int = 1
    clips: list[Clip] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)  # Those of the batch that have come so far.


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
        self._singly: set[Clip] = set()
        self._largest = host.MAX_BATCH_SIZE
        self.batch_failure: RunFailure | None = None
        self.retired = 0
        self.has_fixed_port = False
        self.peak_memory_mb = 0.0
        supervisor.progress.begin("pass1", len(done), len(clips))

    def run(self, workers: int, ports_in_trial: Collection[int]) -> None:
        """A model that listens on a port starts alone. If the port is fixed, its copies would talk to each other."""
        with self._supervisor.stage("pass1"):
            if ports_in_trial and self._queue:
                self._start_worker(0)
                while self._workers and not self._workers[0].clips:
                    self._wait_and_check()
                self.has_fixed_port = any(set(ports_in_trial) & set(ports.of(each.model)) for each in self._workers)
            if not self.has_fixed_port:
                for number in range(len(self._workers), min(workers, len(self._queue))):
                    self._start_worker(number)
            while self._queue or any(worker.clips for worker in self._workers):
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
        awaited = (len(worker.clips) or 1) - len(worker.texts)
        expected = host.FINAL if worker.loaded else host.READY
        if len(replies) > awaited or any(reply.kind != expected for reply in replies):
            model.fault = BROKE_PROTOCOL
        elif len(replies) == awaited:
            self._finish(worker, replies)
            if not model.fault:
                self._send_next(worker)
                return
        else:
            worker.texts += (reply.text for reply in replies)
            if not model.fault and time.monotonic() > worker.since + worker.timeout_s:
                model.fault = hung(worker.timeout_s)
        if model.fault:
            self._replace(worker)

    def _finish(self, worker: Worker, replies: list[Reply]) -> None:
        """A batch's time is shared among its clips by their length."""
        if not worker.loaded:
            size = replies[0].text
            worker.batch_size = int(size) if size in map(str, range(1, host.MAX_BATCH_SIZE + 1)) else 1
        seconds, samples = replies[-1].time - worker.since, sum(clip.samples for clip in worker.clips)
        for clip, text in dict(zip(worker.clips, worker.texts + [each.text for each in replies], strict=False)).items():
            self._record(clip, text=text, seconds=seconds * clip.samples / samples)
        worker.clips, worker.texts = [], []

    def _send_next(self, worker: Worker) -> None:
        supervisor = self._supervisor
        if not worker.loaded:
            worker.loaded, worker.timeout_s = True, supervisor.first_clip_timeout_s()
            worker.since = time.monotonic()
            worker.model.send_public_clip()
        elif self._queue:
            worker.clips = self._next_batch(worker.batch_size)
            worker.timeout_s = self._timeout_s(worker.clips)
            *first, last = [clip.pcm() for clip in worker.clips]
            worker.since = time.monotonic()
            for pcm in first:
                worker.model.send(host.WHOLE_AND_MORE, pcm)
            worker.model.send(host.WHOLE, last)
        else:
            peak = usage.peak_memory_mb(usage.descendants(worker.model.pid))
            self.peak_memory_mb = max(self.peak_memory_mb, peak)
            self._stop_worker(worker)

    def _timeout_s(self, clips: list[Clip]) -> float:
        """One clip that hangs must not use up the run's time. A batch that is cut short is only tried again singly."""
        job = self._supervisor.job
        for_all = job.timeout_s(sum(clip.seconds for clip in clips))
        return max(job.timeout_s(clips[0].seconds), min(for_all, _SHARE_FOR_A_BATCH * job.time_limit_s))

    def _next_batch(self, size: int) -> list[Clip]:
        """Batches that fail through no clip's fault, as for lack of memory, make the later ones smaller."""
        longest = self._queue.popleft()
        if longest in self._singly:
            return [longest]
        size = max(1, min(size, self._largest, int(MAX_BATCH_S / longest.seconds)))
        if self._supervisor.job.fills_batches:
            return [longest] * size
        return [longest, *(self._queue.popleft() for _ in range(min(size - 1, len(self._queue))))]

    def _replace(self, worker: Worker) -> None:
        self._stop_worker(worker)
        clips = list(dict.fromkeys(worker.clips))
        killed_for_memory = worker.model.exit_code == -signal.SIGKILL and usage.oom_kills() > worker.oom_kills
        if self._workers and (killed_for_memory or not clips):
            # Too many workers for the memory is our misjudgement, and costs the submission nothing.
            self._put_back(clips)
            self.retired += 1
            return
        if not clips:
            if self._queue:
                raise self._supervisor.describe(worker.model, "The model", "while starting for Pass 1")
            return
        if len(worker.clips) > 1:
            self.batch_failure = self._supervisor.describe(worker.model, "The model", "in a batch")
            self._largest = min(self._largest, len(worker.clips) // 2)
            self._put_back(clips)
        else:
            self._count_as_failed(clips[0], worker)
        if self._queue:
            self._start_worker(worker.number)

    def _put_back(self, clips: list[Clip]) -> None:
        self._queue.extendleft(reversed(clips))
        self._singly.update(clips)

    def _count_as_failed(self, clip: Clip, worker: Worker) -> None:
        failure = self._supervisor.describe(worker.model, "The model", f"in Pass 1 of {clip.split}", clip)
        fault = {"message": failure.message, "detail": failure.detail}
        self._record(clip, text="", seconds=time.monotonic() - worker.since, fault=fault, cause=failure.cause)
        self._largest = host.MAX_BATCH_SIZE  # The clip was at fault, and not the size of its batch.
        self._failed[clip.split] += 1
        failed, size = self._failed[clip.split], self._sizes[clip.split]
        if failed > max(ALWAYS_ALLOWED_FAILURES, MAX_FAILED_SHARE * size):
            message = f"{failed:,} of the {size:,} utterances of {clip.split} failed, over {MAX_FAILED_SHARE:.0%}."
            raise RunFailure(
                "pass1", f"{message} The last time: {failure.message}", failure.detail, cause=failure.cause
            )

    def _record(self, clip: Clip, **result: object) -> None:
        self._journal.add("pass1", clip, result)
        self._supervisor.progress.advance()
