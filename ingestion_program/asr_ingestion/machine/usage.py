"""The CPU time and memory that processes use, and the load on the whole machine."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from ..failures import EXHAUSTED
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
    each_cpu = load_of_each(cpus)
    return Load(*(sum(getattr(cpu, part) for cpu in each_cpu) for part in Load._fields))


def load_of_each(cpus: Collection[int]) -> list[Load]:
    found = []
    for number, ticks in re.findall(r"^cpu(\d+) (.*)", procfs.read("/proc/stat"), re.MULTILINE):
        if int(number) in cpus:
            seconds = (int(count) / _TICKS_A_SECOND for count in ticks.split()[:8])
            user, nice, system, resting, on_disk, interrupts, soft_interrupts, stolen = seconds
            idle = resting + on_disk + interrupts + soft_interrupts
            found.append(Load(busy=user + nice + system, user=user + nice, idle=idle, stolen=stolen))
    return found


def descendants(pid: int) -> list[int]:
    found, pending = [], [pid]
    while pending:
        children = [int(child) for task in threads(pending.pop()) for child in procfs.read(f"{task}/children").split()]
        found += children
        pending += children
    return found


def memory_mb(pids: Iterable[int]) -> float:
    """Mapped files do not count, since the kernel can drop their pages, and copies of a model share them."""
    return sum(_figure_mb(pid, "status", "RssAnon", "RssShmem") for pid in pids)


def exact_memory_mb(pids: Iterable[int]) -> float:
    """Counts once what the processes share with each other, but is slower to read.

    A process can close this figure to us, and then all of its memory counts.
    """
    return sum(_figure_mb(pid, "smaps_rollup", "Pss_Anon", "Pss_Shmem") or memory_mb([pid]) for pid in pids)


def peak_memory_mb(pids: Iterable[int]) -> float:
    """The kernel keeps one peak, with mapped files in it. Those that are still mapped are taken off."""
    return sum(_figure_mb(pid, "status", "VmHWM") - _figure_mb(pid, "status", "RssFile") for pid in pids)


def _figure_mb(pid: int, file: str, *names: str) -> float:
    """From the first thread that has it. Once its main thread has ended, a process itself shows no memory."""
    for thread in threads(pid):
        if found := re.findall(rf"^(?:{'|'.join(names)}):\s+(\d+)", procfs.read(f"{thread}/{file}"), re.MULTILINE):
            return sum(map(int, found)) / 1024
    return 0


def newest_id() -> str:
    """That of the process or thread that was started last, in this container or on this machine."""
    return procfs.read("/proc/loadavg").rpartition(" ")[2]


def oom_kills() -> int:
    return procfs.field("/proc/vmstat", "oom_kill")


def threads(pid: int) -> list[str]:
    """Their folders in /proc."""
    try:
        return [f"/proc/{pid}/task/{task}" for task in os.listdir(f"/proc/{pid}/task")]
    except OSError as error:
        if error.errno in EXHAUSTED:
            raise
        return []
