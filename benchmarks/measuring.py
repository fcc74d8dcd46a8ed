"""Times a whole process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from asr_ingestion.machine import procfs, usage

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed tool has its modules compiled, as its peers have.
COMMAND = str(Path(sys.executable).with_name("asr-challenge"))


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float


def measure(*command: object) -> Usage:
    started = time.monotonic()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    errors = process.stderr.read() if process.stderr else ""
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{errors}")
    return Usage(time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def measure_tree(*command: object) -> Usage:
    """For a command that starts other processes. The memory is the peak of their sum, sampled five times a second."""
    peak_mb, finished = 0.0, Event()

    def watch() -> None:
        nonlocal peak_mb
        while not finished.wait(0.2):
            sizes = (procfs.field(f"/proc/{pid}/status", "VmRSS") for pid in usage.descendants(os.getpid()))
            peak_mb = max(peak_mb, sum(sizes) / 1024)

    Thread(target=watch, daemon=True).start()
    try:
        used = measure(*command)
    finally:
        finished.set()
    return used._replace(memory_mb=max(peak_mb, used.memory_mb))
