"""The supervisor starts the submission's processes, waits on them within the time limit, and describes their faults."""

import errno
import os
import re
import select
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from ..clips import Clip, public_clip
from ..failures import Fault, RunFailure
from ..job import Job, Stage
from ..journal import Journal
from ..logs import Log, Progress
from ..machine.capacity import MEMORY_SHARE, Machine
from ..machine.disturbance import CpuShare
from ..sandbox import cleanup, warden
from ..sandbox.policy import Confinement
from ..sandbox.process import BROKE_PROTOCOL, ModelProcess, Process, Reply
from ..sandbox.run_folders import RunFolders
from ..sandbox.workspace import environment, make_tmpdir
from ..untrusted import fill_tmpdir, host

SHOW_LOG = "show_log"
FIRST_CLIP_TIMEOUTS = 3  # Models compile and fill caches on their first clip.
_FULL_DISK_BYTES = 2**20
_PASSES = ("pass2", "pass1")

P = TypeVar("P", bound=Process)


class Supervisor:
    def __init__(
        self, job: Job, machine: Machine, confinement: Confinement, folders: RunFolders, log: Log, journal: Journal
    ) -> None:
        self.job, self.machine, self.log = job, machine, log
        self.folder = folders.workspace / "submission"
        self.progress = Progress(log)
        self.bash = shutil.which("bash", path=job.program_path) or "/bin/bash"
        self.public_clip = public_clip()
        self._public_pcm = self.public_clip.pcm()
        self.confinement, self.workspace, self.folders = confinement, folders.workspace, folders
        self._limit_s = job.limit_s
        self._journal = journal
        self.share = CpuShare.of_this_process(machine.cpus, has_own_ids=not job.users_computer)
        self._shows_log = any((self.folder / name).exists() for name in (SHOW_LOG, f"{SHOW_LOG}.txt"))
        self._shared_memory_before = cleanup.shared_memory_entries() if confinement.in_container else None
        self._parent = os.getppid()
        self._running: list[Process] = []
        self._stage: Stage = "setup"

    @contextmanager
    def stage(self, stage: Stage) -> Iterator[None]:
        """Nothing that runs in a stage outlives it."""
        self._stage = stage
        try:
            yield
        finally:
            is_clean = all([process.stop() for process in self._running])  # noqa: C419  Each must be stopped.
            self._running.clear()
            is_clean &= cleanup.end_descendants()
            if is_clean and self._shared_memory_before is not None:
                is_clean = cleanup.clear_shared_memory(self._shared_memory_before)
        self._require(is_clean)

    def start(self, command: Sequence[str]) -> Process:
        return self._started(Process(self._launch(command, 0), self.log))

    def start_model(self, worker: int = 0) -> ModelProcess:
        command = [self.job.python, host.__file__, "streaming" if self.job.streams else "batch"]
        if self._stage in _PASSES:
            command = [self.job.python, "-I", "-S", fill_tmpdir.__file__, str(self.workspace / "tmp"), *command]
        return self._started(ModelProcess(self._launch(command, worker), self.log, self._public_pcm))

    def stop(self, process: Process) -> None:
        self._running.remove(process)
        self._require(process.stop())

    def _require(self, is_clean: bool) -> None:
        if not is_clean:
            message = "The submission's processes, or what they left in $TMPDIR or /dev/shm, could not be removed."
            raise RunFailure(self._stage, message, cause="leftovers")

    def wait(self, until: float) -> float:
        """Returns at `until` on the monotonic clock, or as soon as some process has been heard from.

        The result is how long after `until` it woke.
        """
        now = time.monotonic()
        if self._journal.elapsed_s > self._limit_s:
            raise RunFailure(
                self._stage,
                f"The time limit of {self._limit_s:,g} s passed during {self.progress}. "
                "`asr-challenge check` projects a submission's time.",
                cause="time_limit",
            )
        if self.job.users_computer and os.getppid() != self._parent:
            raise KeyboardInterrupt
        poll, owners = select.poll(), {}
        for process in self._running:
            for descriptor, events in process.interests().items():
                poll.register(descriptor, events)
                owners[descriptor] = process
        # Rounded down: callers come straight back, and so meet a deadline to within microseconds.
        ready = poll.poll(int(1000 * max(0, min(until - now, 0.25))))
        late_s = time.monotonic() - until
        for descriptor, _ in ready:
            if owners[descriptor].exit_code is None:
                owners[descriptor].handle(descriptor)
        return late_s

    def wait_for(self, condition: Callable[[], bool], longest_s: float) -> bool:
        """Whether it came true. This is no time of the model's, so it does not count against the limit."""
        give_up = time.monotonic() + longest_s
        while not condition():
            if time.monotonic() > give_up:
                return False
            started = time.monotonic()
            self.wait(give_up)
            self._journal.forgive(time.monotonic() - started)
        return True

    def expect(self, model: ModelProcess, kind: bytes, timeout_s: float) -> Reply | None:
        """The next reply other than a partial. None means that the model's `fault` is set."""
        until = time.monotonic() + timeout_s
        while True:
            while model.replies:
                if (reply := model.replies.popleft()).kind == kind:
                    return reply
                if reply.kind != host.PARTIAL:
                    model.fault = BROKE_PROTOCOL
            if not model.fault and time.monotonic() > until:
                model.fault = hung(timeout_s)
            if model.fault:
                return None
            self.wait(until)

    def first_clip_timeout_s(self) -> float:
        return FIRST_CLIP_TIMEOUTS * self.job.timeout_s(self.public_clip.seconds)

    def describe(self, process: Process, subject: str, when: str = "", clip: Clip | None = None) -> RunFailure:
        """A process's fault as the run would report it. Call it once the process has been stopped."""
        assert process.fault
        self._stop_if_disk_is_full(process.fault)
        fault, heard = process.fault, self.log.heard_test_audio
        output = "\n".join(filter(None, (process.tail.decode(errors="replace").strip(), fault.detail.strip())))
        summary = f" ({fault.summary})" if fault.summary else ""
        # The submission chooses the summary's words, so it is public only until test audio has been sent.
        message = f"{subject} {fault.phrase}{'' if heard else summary} {when}".strip() + "."
        stage = self._stage
        if stage in _PASSES and not heard:  # Until then the model is still being tried, on the public clip.
            stage, message = "trial", f"{message} This was its second start, which is under the rules of the passes."
        advice = self.confinement.explain(self._stage, fault.detail or output[-1000:])
        if self.log.sealed:
            output = ""
            advice = advice or "Its output is withheld, since it has heard test audio; `asr-challenge run` shows it."
        elif heard:
            output = f"{f'Utterance {clip.id!r} of {clip.split}' if clip else subject}{summary}.\n{output}".strip()
        elif self.log.hosted and not self._shows_log:
            advice += f" To see the log's end on this public page, add an empty file named {SHOW_LOG} beside model.py."
        return RunFailure(
            stage, f"{message} {advice.strip()}".strip(), output, self._shows_log and not heard, fault.cause
        )

    def fail(self, process: Process, subject: str, when: str = "", clip: Clip | None = None) -> RunFailure:
        self.stop(process)
        return self.describe(process, subject, when, clip)

    def _stop_if_disk_is_full(self, fault: Fault) -> None:
        """On a user's computer that is no fault of the model's, and the run can resume once there is room."""
        if self.job.users_computer and self._stage in _PASSES:
            free = min(shutil.disk_usage(folder).free for folder in (self.workspace, self.folders.scratch))
            if free < _FULL_DISK_BYTES or re.search("No space left on device|Disk quota exceeded", fault.detail):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _started(self, process: P) -> P:
        self._running.append(process)
        return process

    def _launch(self, command: Sequence[str], worker: int) -> warden.Launch:
        gpu = self.machine.gpus[worker % len(self.machine.gpus)] if self.machine.gpus else ""
        in_pass, scratch = self._stage in _PASSES, self.folders.new_scratch()
        make_tmpdir(self.workspace, scratch, shared=not in_pass)
        variables = environment(self.workspace, self.job, scratch, gpu, offline=in_pass)
        return warden.Launch(
            command=command,
            environment=variables if self._stage == "setup" else variables | self.job.variables,
            folder=self.folder,
            scratch=scratch,
            confine=partial(self.confinement.enter, self._stage, scratch),
            make_broker=partial(self.confinement.make_broker, self._stage, scratch),
            memory_mb=self.job.memory_mb or MEMORY_SHARE * self.machine.memory_mb,
            share=self.share,
        )


def hung(timeout_s: float) -> Fault:
    return Fault("hung", "hung", f"no answer in {timeout_s:,.0f} s")
