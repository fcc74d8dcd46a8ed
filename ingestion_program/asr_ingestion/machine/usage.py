"""The CPU time and memory that processes use, and the load on the whole machine."""

import math
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from . import procfs

_TICKS_A_SECOND = 100  # The unit of CPU times in /proc, on x86-64 and Arm64 alike.


class CpuTime(NamedTuple):
    """In seconds. `user` is the part outside the kernel."""

    total: float
    user: float


def cgroup_cpu_time(folder: Path) -> CpuTime:
    return CpuTime(*(procfs.field(f"{folder}/cpu.stat", name) / 1e6 for name in ("usage_usec", "user_usec")))


def cpu_time(pids: Iterable[int]) -> CpuTime:
    """With that of the children that they have waited for."""
    user = system = 0
    for pid in pids:
        if ticks := procfs.read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:15]:
            own_user, own_system, childrens_user, childrens_system = map(int, ticks)
            user, system = user + own_user + childrens_user, system + own_system + childrens_system
    return CpuTime((user + system) / _TICKS_A_SECOND, user / _TICKS_A_SECOND)


def waited_s(thread: str) -> float:
    """How long the thread with this folder in /proc has waited for a CPU."""
    nanoseconds = procfs.read(f"{thread}/schedstat").split()
    return int(nanoseconds[1]) / 1e9 if nanoseconds else 0.0


class Load(NamedTuple):
    """Seconds, summed over CPUs. `user` is the part of `busy` outside the kernel; interrupts count as idle."""

    busy: float
    user: float
    idle: float
    stolen: float

    def since(self, earlier: "Load") -> "Load":
        return Load(*(now - then for now, then in zip(self, earlier, strict=True)))


def load(cpus: Collection[int]) -> Load:
    busy = in_user = idle = stolen = 0
    for number, ticks in re.findall(r"^cpu(\d+) (.*)", procfs.read("/proc/stat"), re.MULTILINE):
        if int(number) in cpus:
            user, nice, system, resting, on_disk, interrupts, soft_interrupts, steal = map(int, ticks.split()[:8])
            busy, in_user = busy + user + nice + system, in_user + user + nice
            idle, stolen = idle + resting + on_disk + interrupts + soft_interrupts, stolen + steal
    return Load(*(ticks / _TICKS_A_SECOND for ticks in (busy, in_user, idle, stolen)))


def descendants(pid: int) -> list[int]:
    found, pending = [], [pid]
    while pending:
        children = [int(child) for task in threads(pending.pop()) for child in procfs.read(f"{task}/children").split()]
        found += children
        pending += children
    return found


def memory_mb(pids: list[int], measure: str = "VmRSS") -> float:
    """`Pss` counts shared pages once, but is slower to read than `VmRSS` or its peak, `VmHWM`."""
    return (
        sum(procfs.field(f"/proc/{pid}/{'smaps_rollup' if measure == 'Pss' else 'status'}", measure) for pid in pids)
        / 1024
    )


def oom_kills() -> int:
    return procfs.field("/proc/vmstat", "oom_kill")


class CpuDemand(NamedTuple):
    """Seconds of CPU so far. `wanted` adds time spent waiting for a CPU, but misses threads that have ended."""

    used: float
    wanted: float

    @classmethod
    def of(cls, pids: list[int]) -> "CpuDemand":
        tasks = [task for pid in pids for task in threads(pid)]
        nanoseconds = sum(int(n) for task in tasks for n in procfs.read(f"{task}/schedstat").split()[:2])
        return cls(cpu_time(pids).total, nanoseconds / 1e9)

    def busy_threads(self, before: "CpuDemand", seconds: float) -> int:
        """The floors on `seconds` keep a quick model's stray tick from counting as a thread."""
        busy = max((self.used - before.used) / max(seconds, 0.2), (self.wanted - before.wanted) / max(seconds, 0.1))
        return max(1, math.ceil(busy - 0.3))


def threads(pid: int) -> list[str]:
    """Their folders in /proc."""
    try:
        return [f"/proc/{pid}/task/{task}" for task in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []
