"""Pass 2: streams the chosen utterances, and takes again those that a busy machine disturbed.

All splits are streamed together, to one process, in an order that no model can predict. Some rules cover only some
splits, so a model must not be able to tell which it hears.
"""

import math
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from ..clips import Clip
from ..failures import OrganizerError, RunFailure
from ..journal import Journal
from ..machine import usage
from ..sandbox.run_folders import LEAST_ROOM_BYTES
from ..sandbox.snapshot import Snapshot, discard
from ..sandbox.traces import Traces
from . import clock, estimate, ports, preparation
from .supervisor import Supervisor

MAX_BAD_ROUNDS = 3  # A round is bad if it leaves more than half of its utterances to do.
MAX_DISTURBED_IN_A_ROW = 5
MAX_WAIT_FOR_QUIET_S = 120
_QUIET_CHECK_S = 0.5
_BETWEEN_WORDS_S = 20


def run(supervisor: Supervisor, journal: Journal, traces: Traces, clips: list[Clip]) -> int:
    """Returns the number of takes that were thrown away. A quick run raises CannotBeTimed if its model cannot be."""
    streamed = [clip for clip in clips if clip.streamed]
    pending = [clip for clip in streamed if not journal.has("pass2", clip)]
    supervisor.progress.begin("quick" if supervisor.job.quick else "pass2", len(streamed) - len(pending), len(streamed))
    snapshot = Snapshot(supervisor.confinement.own_folders, journal.folder)
    if snapshot.exists():  # The run was interrupted in this pass.
        _copy(journal, snapshot.restore)
    elif pending:
        _require_room(supervisor, snapshot.size(), journal.folder)
        _copy(journal, snapshot.save)
    retakes, bad_rounds = 0, MAX_BAD_ROUNDS - 1 if supervisor.job.quick else 0
    while pending:
        traces.look_at_kernel_files()
        traces.erase(page_cache=False)  # An earlier round has heard these. A cold cache would cost the model latency.
        with ports.leaving_no_connections(supervisor):
            causes = _round(supervisor, journal, pending, keep_disturbed=bad_rounds == MAX_BAD_ROUNDS)
            _copy(journal, snapshot.restore)
        left = [clip for clip in pending if not journal.has("pass2", clip)]
        retakes += len(causes)
        if len(left) > len(pending) / 2:
            bad_rounds += 1
        if bad_rounds == MAX_BAD_ROUNDS and supervisor.job.hosted:
            message = f"The worker stayed busy ({causes[-1]}), so latency could not be measured. Submit again later."
            raise OrganizerError("pass2", message, cause="busy")
        if left:
            supervisor.progress.say(f"Pass 2 was disturbed: {causes[-1]}. Utterances still to stream: {len(left):,}.")
            if not supervisor.job.quick:
                _wait_for_quiet(supervisor, journal, min(MAX_WAIT_FOR_QUIET_S, sum(clip.seconds for clip in left)))
        pending = left
    discard(journal.folder)
    traces.erase(page_cache=True)
    return retakes


def _copy(journal: Journal, save_or_restore: Callable[[], None]) -> None:
    started = time.monotonic()
    save_or_restore()
    journal.forgive(time.monotonic() - started)


def _require_room(supervisor: Supervisor, needed_bytes: int, folder: Path) -> None:
    if needed_bytes > (free_bytes := shutil.disk_usage(folder).free):
        message = (
            f"Pass 2 needs room for a copy of the submission's own files, which take {needed_bytes / 2**30:,.1f} GB, "
            f"and the disk has {free_bytes / 2**30:,.1f} GB free."
        )
        if supervisor.job.users_computer or (supervisor.folders.had_little_room and needed_bytes < LEAST_ROOM_BYTES):
            raise OrganizerError("pass2", message, cause="worker")
        raise RunFailure("trial", f"{message} Remove what setup no longer needs.")


def _round(supervisor: Supervisor, journal: Journal, clips: list[Clip], keep_disturbed: bool) -> list[str]:
    """Streams to a fresh process, which has heard none of the clips. Returns why each discarded take was discarded."""
    causes, in_a_row = [], 0
    with supervisor.stage("pass2"):
        model = preparation.load(supervisor)
        preparation.warm_up(supervisor, model)
        if supervisor.job.quick:
            estimate.require_work_within_calls(supervisor, model)
        for clip in random.SystemRandom().sample(clips, len(clips)):
            started = time.monotonic()
            record, disturbance = (estimate.take if supervisor.job.quick else clock.take)(supervisor, model, clip)
            if disturbance and not keep_disturbed:
                journal.forgive(time.monotonic() - started)
                causes.append(disturbance)
                supervisor.progress.say(f"An utterance will be streamed again, since {disturbance}.")
                in_a_row += 1
                if record is None or in_a_row == MAX_DISTURBED_IN_A_ROW:
                    break
                continue
            if record is None:
                raise supervisor.fail(model, "The model", "in Pass 2", clip)
            journal.add("pass2", clip, {**record, "disturbed": True} if disturbance else record)
            supervisor.progress.advance()
            in_a_row = 0
        listening = ports.of(model)
    ports.wait_until_free(supervisor, listening)
    return causes


def _wait_for_quiet(supervisor: Supervisor, journal: Journal, longest_s: float) -> None:
    """No model is running, so all load is someone else's."""
    give_up, next_word = time.monotonic() + longest_s, time.monotonic()
    while (now := time.monotonic()) < give_up:
        if now >= next_word:
            next_word = now + _BETWEEN_WORDS_S
            supervisor.progress.say(
                f"Waiting up to {math.ceil(give_up - now)} s for the machine to be idle. Close other programs, or use "
                "--quick, which does not wait."
            )
        before, until = usage.load(supervisor.share.allowed_cpus), time.monotonic() + _QUIET_CHECK_S
        journal.forgive(_QUIET_CHECK_S)
        while time.monotonic() < until:
            supervisor.wait(until)
        load = usage.load(supervisor.share.allowed_cpus).since(before)
        if load.busy + load.stolen < supervisor.share.quiet_cpu_s * _QUIET_CHECK_S:
            return
