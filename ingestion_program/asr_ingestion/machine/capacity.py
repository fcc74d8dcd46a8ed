"""What this machine or container has to give, and how many copies of a model fit in it."""

import os
import platform
import re
from typing import NamedTuple

from ..record import RecordedMachine
from . import cgroups, gpus, procfs

MEMORY_SHARE = 0.9  # The rest is for the supervisor and the system.
MEMORY_MARGIN = 1.25  # Test clips are longer than the trial's.


class ResourceUse(NamedTuple):
    """What one model was seen to use in the trial."""

    threads: int
    memory_mb: float
    load_s: float


class Machine(NamedTuple):
    cpus: int
    memory_mb: float
    gpus: tuple[str, ...] = ()

    def workers(self, use: ResourceUse) -> int:
        """One a GPU, or as many as the CPUs can feed; in either case no more than fit in memory."""
        fit = int(MEMORY_SHARE * self.memory_mb / (MEMORY_MARGIN * max(use.memory_mb, 1)))
        return max(1, min(len(self.gpus) or self.cpus // use.threads, fit))

    def describe(self) -> RecordedMachine:
        named = re.search(r"^model name\s*: (.*)", procfs.read("/proc/cpuinfo"), re.MULTILINE)
        return {
            "processor": named[1] if named else platform.machine(),
            "cpus": self.cpus,
            "memory_gb": self.memory_mb / 1024,
            "gpus": len(self.gpus),
            "system": f"{platform.system()} {platform.release()}",
        }


def survey(with_gpus: bool) -> Machine:
    cpus: float = len(allowed_cpus())
    for folder in cgroups.folders_for("cpu"):
        quota = procfs.read(folder / "cpu.max") or procfs.read(folder / "cpu.cfs_quota_us") + procfs.read(
            folder / "cpu.cfs_period_us"
        )
        if found := re.fullmatch(r"(\d+)\s(\d+)\s*", quota):
            cpus = min(cpus, int(found[1]) / int(found[2]))
    memory = procfs.field("/proc/meminfo", "MemAvailable") * 1024
    if not memory:  # On macOS. Half is left to the user's other programs.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    for folder in cgroups.folders_for("memory"):
        limit = (procfs.read(folder / "memory.max") or procfs.read(folder / "memory.limit_in_bytes")).strip()
        if limit.isdigit():
            memory = min(memory, int(limit))
    return Machine(max(1, int(cpus)), memory / 2**20, gpus.working() if with_gpus else ())


def allowed_cpus() -> frozenset[int]:
    return frozenset(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))
