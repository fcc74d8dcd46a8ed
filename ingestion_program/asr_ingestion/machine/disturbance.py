"""Notices when something other than the model slows Pass 2. docs/scoring.md gives the thresholds' reasons.

A model must not be able to bring on a retake. It can keep every CPU busy, use up its quota, make the kernel work for it
and delay the supervisor, so each test here first allows for all that the model's own processes did.
"""

import os
import resource
import signal
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import cgroups, usage
from .capacity import allowed_cpus
from .usage import CpuTime

STALLED = "the supervisor was stalled"
OTHER_PROCESSES = "other processes took the CPUs"
STOLEN = "the virtual machine's host took the CPUs"
THROTTLED = "the CPU quota was used up or is under one CPU"

MAX_STALL_S = 0.05
_LONGEST_PAGE_FAULT_S = 0.25

# These are seconds within any one second.
_WINDOW_S = 1.0
_MAX_WAIT_S = 0.05  # For a CPU, by all of the model's threads and the supervisor.
_QUIET_CPU_S = 0.3  # What other programs may use of each eight CPUs, or of fewer.
_QUIET_USER_SHARE = 0.2  # Of that. Less than this outside the kernel may be the kernel working for the model.
_MAX_STOLEN_S = 0.15
_MAX_STOLEN_SHARE = 0.25  # Of the CPU time that was asked for.
_MAX_THROTTLED_S = 0.25
_SPARE_CPUS = 0.5  # With this much idle, others took nothing from the model.
_QUOTA_SHARE = 0.8  # A model that got this much of its CPUs used up the quota itself.


@dataclass(frozen=True)
class CpuShare:
    """What the run has been promised, found before any submitted code runs."""

    supervisor: int
    cpus: int
    allowed_cpus: frozenset[int]
    own_cgroup: Path | None  # One that holds nothing else, as a container's does.
    quotas: list[Path]
    has_own_ids: bool = False  # Whether every new process is the submission's, as in a container.

    @classmethod
    def of_this_process(cls, cpus: int, has_own_ids: bool) -> "CpuShare":
        return cls(os.getpid(), cpus, allowed_cpus(), cgroups.own_cgroup(), cgroups.cpu_cgroups(), has_own_ids)

    @property
    def quiet_cpu_s(self) -> float:
        return _QUIET_CPU_S * max(1, len(self.allowed_cpus) / 8)


class StallWatch:
    """Finds time in which the supervisor should have woken, and was neither running nor waiting for a CPU.

    Only its waits are timed, since a model can slow its reads and writes. Being stopped by a signal counts at any time.
    """

    def __init__(self, share: CpuShare) -> None:
        self._share = share
        self._throttled_s = cgroups.throttled_s(share.quotas)
        self._page_faults = _page_faults()
        self._loads = usage.load_of_each(share.allowed_cpus)
        self._longest_s = 0.0
        self._was_stopped = False
        signal.signal(signal.SIGCONT, self._note_stop)

    def time_a_wait(self, wait: Callable[[float], float], until: float) -> None:
        """`wait` returns how late it woke."""
        before_s = self._running_or_runnable_s()
        # If `until` has passed already, the reason for that lies before the reading above.
        late_s = wait(max(until, time.monotonic()))
        if late_s > MAX_STALL_S:
            self._longest_s = max(self._longest_s, late_s - (self._running_or_runnable_s() - before_s))

    def stalled(self) -> bool:
        """A model can hold up the supervisor by using up the quota, or by crowding its pages out of memory.

        It can also keep a virtual machine so busy that the host pauses it. Such pauses are left to `judge`, which
        weighs them against the CPU time that was asked for.
        """
        throttled_s = cgroups.throttled_s(self._share.quotas) - self._throttled_s
        paging_s = _LONGEST_PAGE_FAULT_S * (_page_faults() - self._page_faults)
        loads = zip(usage.load_of_each(self._share.allowed_cpus), self._loads, strict=False)
        paused_s = max((now.since(before).stolen for now, before in loads), default=0)
        return self._was_stopped or self._longest_s > MAX_STALL_S + throttled_s + paging_s + paused_s

    def _note_stop(self, *_: object) -> None:
        self._was_stopped = True

    def _running_or_runnable_s(self) -> float:
        return time.process_time() + usage.waited_s("/proc/self")


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_majflt


class Reading(NamedTuple):
    """Totals so far. The machine's are read between two readings of the clock and of our own use."""

    time_before: float
    own_before: CpuTime
    machine: usage.Load
    throttled_s: float
    own_after: CpuTime
    time_after: float
    waited_s: float


class LoadWatch:
    """Compares the machine's load with the model's own. It runs in the warden, away from the clock."""

    def __init__(self, share: CpuShare) -> None:
        self._share = share
        self._readings: deque[Reading] = deque()
        self._waits: dict[str, float] = {}
        self._waited_s = 0.0
        self._processes: set[int] = set()
        self._can_count_own_use = True
        self._newest_id, self._newest_id_seen_at = usage.newest_id(), 0.0
        self._cause = ""

    def report(self, tree: list[int]) -> str:
        """What has disturbed the model since the last report, or nothing. The first report starts the watch."""
        self.sample(tree)
        cause, self._cause = self._cause, ""
        self._readings = deque([self._readings[-1] if self._readings else self._read(tree)])
        return cause

    def sample(self, tree: list[int]) -> None:
        if not self._readings:
            return
        latest = self._read(tree)
        while len(self._readings) > 1 and latest.time_before - self._readings[1].time_after >= _WINDOW_S:
            self._readings.popleft()
        # A process that began and ended between two readings used CPU time that would pass for another program's.
        can_count = self._can_count_own_use and self._readings[0].time_before > self._newest_id_seen_at
        self._cause = self._cause or judge(self._readings[0], latest, self._share, can_count)
        self._readings.append(latest)

    def _read(self, tree: list[int]) -> Reading:
        if not self._share.own_cgroup and not self._processes <= set(tree):
            # A process can end without leaving its CPU time to its parent. That would pass for another program's.
            self._can_count_own_use = False
        self._processes = set(tree)
        threads = [thread for pid in (self._share.supervisor, *tree) for thread in usage.threads(pid)]
        waits = {thread: usage.waited_s(thread) for thread in threads}
        self._waited_s += sum(max(0, waited - self._waits.get(thread, 0)) for thread, waited in waits.items())
        self._waits = waits
        reading = Reading(
            time.monotonic(),
            self._own_use(tree),
            usage.load(self._share.allowed_cpus),
            cgroups.throttled_s(self._share.quotas),
            self._own_use(tree),
            time.monotonic(),
            self._waited_s,
        )
        if self._share.has_own_ids and not self._share.own_cgroup and (newest := usage.newest_id()) != self._newest_id:
            self._newest_id, self._newest_id_seen_at = newest, time.monotonic()
        return reading

    def _own_use(self, tree: list[int]) -> CpuTime:
        if self._share.own_cgroup:
            return usage.cgroup_cpu_time(self._share.own_cgroup)
        return usage.cpu_time([self._share.supervisor, os.getpid(), *tree])


def judge(first: Reading, last: Reading, share: CpuShare, can_count_own_use: bool = True) -> str:
    """What disturbed the model between two readings, or nothing. Every doubt counts as the model's own doing."""
    seconds = max(_WINDOW_S, last.time_after - first.time_before)
    load = last.machine.since(first.machine)
    if load.stolen > max(_MAX_STOLEN_S * seconds, _MAX_STOLEN_SHARE * (load.busy + load.stolen)):
        return STOLEN
    if not can_count_own_use:
        return ""
    own_s = last.own_after.total - first.own_before.total
    own_user_s = last.own_after.user - first.own_before.user
    if last.throttled_s - first.throttled_s - own_s / (_QUOTA_SHARE * share.cpus) > _MAX_THROTTLED_S * seconds:
        return THROTTLED
    # Busy time is only sampled, at moments that a model could aim for. Idle time is measured.
    not_idle_s = (last.time_before - first.time_after) * len(share.allowed_cpus) - load.idle - load.stolen
    others_s = min(load.busy, not_idle_s) - own_s
    others_are_busy = others_s > share.quiet_cpu_s * seconds
    others_are_programs = load.user - own_user_s > _QUIET_USER_SHARE * share.quiet_cpu_s * seconds
    model_waited = last.waited_s - first.waited_s > _MAX_WAIT_S * seconds
    return OTHER_PROCESSES if others_are_busy and others_are_programs and model_waited else ""


class CrowdWatch:
    """Whether other programs crowded a whole pass. That changes no score, but inflates the real-time factor."""

    def __init__(self, share: CpuShare) -> None:
        self._share, self._started = share, time.monotonic()
        self._load, self._own = usage.load(share.allowed_cpus), usage.cpu_time([share.supervisor])

    def was_crowded(self) -> bool:
        """Ask once the model's processes have ended, when their CPU time has passed to the supervisor."""
        seconds, load = time.monotonic() - self._started, usage.load(self._share.allowed_cpus).since(self._load)
        own_s = usage.cpu_time([self._share.supervisor]).total - self._own.total
        others_are_busy = load.busy + load.stolen - own_s > self._share.quiet_cpu_s * max(seconds, _WINDOW_S)
        return others_are_busy and load.idle < _SPARE_CPUS * seconds
