"""What a model uses while it works on a clip, which decides how many copies of it fit in the machine."""

import math
import subprocess
import time
from typing import NamedTuple

from . import procfs, usage


def _threads(cpu_share: float) -> int:
    return max(1, math.ceil(cpu_share - 0.3))


class ProcMeter:
    """Measures the processes below `root`, from now on."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._used_s, self._wanted_s = self._cpu_s()
        self._started = time.monotonic()

    def busy_threads(self) -> int:
        """The floors on `seconds` keep a quick model's stray tick from counting as a thread."""
        used_s, wanted_s = self._cpu_s()
        seconds = time.monotonic() - self._started
        used, wanted = (used_s - self._used_s) / max(seconds, 0.2), (wanted_s - self._wanted_s) / max(seconds, 0.1)
        return _threads(max(used, wanted))

    def memory_mb(self) -> float:
        return usage.peak_memory_mb(usage.descendants(self._root))

    def _cpu_s(self) -> tuple[float, float]:
        """Used, and wanted. The second adds time spent waiting for a CPU, but misses threads that have ended."""
        pids = usage.descendants(self._root)
        tasks = [task for pid in pids for task in usage.threads(pid)]
        nanoseconds = sum(int(n) for task in tasks for n in procfs.read(f"{task}/schedstat").split()[:2])
        return usage.cpu_time(pids).total, nanoseconds / 1e9


class _Listed(NamedTuple):
    pid: int
    parent: int
    memory_kb: int
    cpu_s: float


class PsMeter:
    """The same where there is no /proc, as on macOS."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._used_s = sum(process.cpu_s for process in self._tree())
        self._started = time.monotonic()

    def busy_threads(self) -> int:
        used_s = sum(process.cpu_s for process in self._tree()) - self._used_s
        return _threads(used_s / max(time.monotonic() - self._started, 0.2))

    def memory_mb(self) -> float:
        return sum(process.memory_kb for process in self._tree()) / 1024

    def _tree(self) -> list[_Listed]:
        columns = ["-o", "pid=", "-o", "ppid=", "-o", "rss=", "-o", "time="]
        lines = subprocess.run(["/bin/ps", "-A", *columns], capture_output=True, check=True).stdout.splitlines()
        listed = [_Listed(int(pid), int(up), int(kb), _seconds(cpu)) for pid, up, kb, cpu in map(bytes.split, lines)]
        found: list[_Listed] = []
        parents = {self._root}
        while children := [process for process in listed if process.parent in parents]:
            found += children
            parents = {process.pid for process in children}
        return found


def _seconds(cpu_time: bytes) -> float:
    """From [[days-]hours:]minutes:seconds."""
    parts = reversed(cpu_time.replace(b"-", b":").split(b":"))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
