"""What this machine or container has to give, and what a tree of processes uses of it."""

import math
import os
import platform
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

MEMORY_SHARE = 0.9  # The rest is for the supervisor and the system.
MEMORY_MARGIN = 1.25  # Test clips are longer than the trial's.


class Appetite(NamedTuple):
    """What one model was seen to use in the trial."""

    threads: int
    memory_mb: float
    load_s: float


class Machine(NamedTuple):
    cpus: int
    memory_mb: float
    gpus: tuple[str, ...] = ()

    def workers(self, appetite: Appetite) -> int:
        """One a GPU, or as many as the CPUs can feed; in either case no more than fit in memory."""
        fit = int(MEMORY_SHARE * self.memory_mb / (MEMORY_MARGIN * max(appetite.memory_mb, 1)))
        return max(1, min(len(self.gpus) or self.cpus // appetite.threads, fit))

    def describe(self) -> dict[str, Any]:
        named = re.search(r"^model name\s*: (.*)", _read("/proc/cpuinfo"), re.MULTILINE)
        return {
            "processor": named[1] if named else platform.machine(),
            "cpus": self.cpus,
            "memory_gb": self.memory_mb / 1024,
            "gpus": len(self.gpus),
            "system": f"{platform.system()} {platform.release()}",
        }


def survey(with_gpus: bool) -> Machine:
    cpus: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroups("cpu"):
        quota = _read(folder / "cpu.max") or _read(folder / "cpu.cfs_quota_us") + _read(folder / "cpu.cfs_period_us")
        if found := re.fullmatch(r"(\d+)\s(\d+)\s*", quota):
            cpus = min(cpus, int(found[1]) / int(found[2]))
    memory = _field("/proc/meminfo", "MemAvailable") * 1024 or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for folder in _cgroups("memory"):
        limit = (_read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")).strip()
        if limit.isdigit():
            memory = min(memory, int(limit))
    return Machine(max(1, int(cpus)), memory / 2**20, _gpus() if with_gpus else ())


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, of version 2 or 1."""
    for names, path in re.findall(r"^\d+:([^:]*):(.*)", _read("/proc/self/cgroup"), re.MULTILINE):
        if not names or controller in names.split(","):
            own = Path(path.lstrip("/"))
            yield from (Path("/sys/fs/cgroup", controller if names else "", each) for each in (own, *own.parents))


def _gpus() -> tuple[str, ...]:
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    numbers = re.findall(r"^GPU (\d+):", listed, re.MULTILINE)
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(numbers)) if numbers else ""
    return tuple(name for name in chosen.split(",") if name and name != "-1")


def descendants(pid: int) -> list[int]:
    found, pending = [], [pid]
    while pending:
        children = [int(child) for task in _tasks(pending.pop()) for child in _read(f"{task}/children").split()]
        found += children
        pending += children
    return found


def memory_mb(pids: list[int], measure: str = "VmRSS") -> float:
    """`Pss` counts shared pages once, but is slower to read than `VmRSS` or its peak, `VmHWM`."""
    return (
        sum(_field(f"/proc/{pid}/{'smaps_rollup' if measure == 'Pss' else 'status'}", measure) for pid in pids) / 1024
    )


def oom_kills() -> int:
    return _field("/proc/vmstat", "oom_kill")


class Effort(NamedTuple):
    """Seconds of CPU so far. `wanted` adds time spent waiting for a CPU, but misses threads that have ended."""

    used: float
    wanted: float

    @classmethod
    def of(cls, pids: list[int]) -> "Effort":
        ticks = sum(int(n) for pid in pids for n in _read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:15])
        tasks = [task for pid in pids for task in _tasks(pid)]
        nanoseconds = sum(int(n) for task in tasks for n in _read(f"{task}/schedstat").split()[:2])
        return cls(ticks / os.sysconf("SC_CLK_TCK"), nanoseconds / 1e9)

    def busy_threads(self, before: "Effort", seconds: float) -> int:
        """The floors on `seconds` keep a quick model's stray tick from counting as a thread."""
        busy = max((self.used - before.used) / max(seconds, 0.2), (self.wanted - before.wanted) / max(seconds, 0.1))
        return max(1, math.ceil(busy - 0.3))


def _tasks(pid: int) -> list[str]:
    try:
        return [f"/proc/{pid}/task/{task}" for task in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def _field(path: str, name: str) -> int:
    found = re.search(rf"^{name}:?\s+(\d+)", _read(path), re.MULTILINE)
    return int(found[1]) if found else 0


def _read(path: str | Path) -> str:
    """Empty where this system has no such file, or the process has gone."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
