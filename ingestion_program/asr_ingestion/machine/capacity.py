"""What this machine or container has to give, and what a tree of processes uses of it."""

import math
import os
import platform
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import gpus

MEMORY_SHARE = 0.9  # The rest is for the supervisor and the system.
MEMORY_MARGIN = 1.25  # Test clips are longer than the trial's.
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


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
    cpus: float = len(allowed_cpus())
    for folder in _cgroups("cpu"):
        quota = _read(folder / "cpu.max") or _read(folder / "cpu.cfs_quota_us") + _read(folder / "cpu.cfs_period_us")
        if found := re.fullmatch(r"(\d+)\s(\d+)\s*", quota):
            cpus = min(cpus, int(found[1]) / int(found[2]))
    memory = _field("/proc/meminfo", "MemAvailable") * 1024 or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for folder in _cgroups("memory"):
        limit = (_read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")).strip()
        if limit.isdigit():
            memory = min(memory, int(limit))
    return Machine(max(1, int(cpus)), memory / 2**20, gpus.working() if with_gpus else ())


def allowed_cpus() -> frozenset[int]:
    return frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


class Mount(NamedTuple):
    path: str
    kind: str
    writable: bool


def mounts() -> list[Mount]:
    """Of several at one path, only the one on top."""
    found = {}
    for line in _read("/proc/self/mounts").splitlines():
        _, escaped, kind, options, *_ = line.split(" ")
        path = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), escaped)
        found[path] = Mount(path, kind, options.startswith("rw"))
    return list(found.values())


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, of version 2 or 1."""
    for names, path in re.findall(r"^\d+:([^:]*):(.*)", _read("/proc/self/cgroup"), re.MULTILINE):
        if not names or controller in names.split(","):
            own = Path(path.lstrip("/"))
            yield from (Path("/sys/fs/cgroup", controller if names else "", each) for each in (own, *own.parents))


def cpu_cgroups() -> list[Path]:
    """Those that may set this process a CPU quota."""
    return [folder for folder in _cgroups("cpu") if "nr_throttled" in _read(folder / "cpu.stat")]


def throttled_s(cgroups: Iterable[Path]) -> float:
    """The length of all periods so far in which one of these cgroups used up its quota."""
    total = 0.0
    for folder in cgroups:
        if periods := _field(f"{folder}/cpu.stat", "nr_throttled"):
            limits = (_read(folder / "cpu.max") or _read(folder / "cpu.cfs_period_us")).split()
            total += periods * int(limits[-1]) / 1e6 if limits else 0
    return total


def own_cgroup() -> Path | None:
    """This process's version 2 cgroup, if no other process is in it."""
    for path in re.findall(r"^0::/(.*)", _read("/proc/self/cgroup"), re.MULTILINE):
        for folder in (Path(mount.path, path) for mount in mounts() if mount.kind == "cgroup2"):
            if _read(folder / "cgroup.procs").split() == [str(os.getpid())]:
                return folder
    return None


class CpuTime(NamedTuple):
    """In seconds. `user` is the part outside the kernel."""

    total: float
    user: float


def cgroup_cpu_time(folder: Path) -> CpuTime:
    return CpuTime(*(_field(f"{folder}/cpu.stat", name) / 1e6 for name in ("usage_usec", "user_usec")))


def cpu_time(pids: Iterable[int]) -> CpuTime:
    """With that of the children that they have waited for."""
    user = system = 0
    for pid in pids:
        if ticks := _read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:15]:
            own_user, own_system, childrens_user, childrens_system = map(int, ticks)
            user, system = user + own_user + childrens_user, system + own_system + childrens_system
    return CpuTime((user + system) / _TICKS_A_SECOND, user / _TICKS_A_SECOND)


def waited_s(thread: str) -> float:
    """How long the thread with this folder in /proc has waited for a CPU."""
    nanoseconds = _read(f"{thread}/schedstat").split()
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
    for number, ticks in re.findall(r"^cpu(\d+) (.*)", _read("/proc/stat"), re.MULTILINE):
        if int(number) in cpus:
            user, nice, system, resting, on_disk, interrupts, soft_interrupts, steal = map(int, ticks.split()[:8])
            busy, in_user = busy + user + nice + system, in_user + user + nice
            idle, stolen = idle + resting + on_disk + interrupts + soft_interrupts, stolen + steal
    return Load(*(ticks / _TICKS_A_SECOND for ticks in (busy, in_user, idle, stolen)))


def descendants(pid: int) -> list[int]:
    found, pending = [], [pid]
    while pending:
        children = [int(child) for task in threads(pending.pop()) for child in _read(f"{task}/children").split()]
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
        tasks = [task for pid in pids for task in threads(pid)]
        nanoseconds = sum(int(n) for task in tasks for n in _read(f"{task}/schedstat").split()[:2])
        return cls(cpu_time(pids).total, nanoseconds / 1e9)

    def busy_threads(self, before: "Effort", seconds: float) -> int:
        """The floors on `seconds` keep a quick model's stray tick from counting as a thread."""
        busy = max((self.used - before.used) / max(seconds, 0.2), (self.wanted - before.wanted) / max(seconds, 0.1))
        return max(1, math.ceil(busy - 0.3))


def threads(pid: int) -> list[str]:
    """Their folders in /proc."""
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
