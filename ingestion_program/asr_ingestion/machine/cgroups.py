"""The control groups that limit this process, and that count what it uses."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import procfs


def folders_for(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, of version 2 or 1."""
    for names, path in re.findall(r"^\d+:([^:]*):(.*)", procfs.read("/proc/self/cgroup"), re.MULTILINE):
        if not names or controller in names.split(","):
            own = Path(path.lstrip("/"))
            yield from (Path("/sys/fs/cgroup", controller if names else "", each) for each in (own, *own.parents))


def cpu_cgroups() -> list[Path]:
    """Those that may set this process a CPU quota."""
    return [folder for folder in folders_for("cpu") if "nr_throttled" in procfs.read(folder / "cpu.stat")]


def throttled_s(cgroups: Iterable[Path]) -> float:
    """The length of all periods so far in which one of these cgroups used up its quota."""
    total = 0.0
    for folder in cgroups:
        if periods := procfs.field(f"{folder}/cpu.stat", "nr_throttled"):
            limits = (procfs.read(folder / "cpu.max") or procfs.read(folder / "cpu.cfs_period_us")).split()
            total += periods * int(limits[-1]) / 1e6 if limits else 0
    return total


def own_cgroup() -> Path | None:
    """This process's version 2 cgroup, if no other process is in it."""
    for path in re.findall(r"^0::/(.*)", procfs.read("/proc/self/cgroup"), re.MULTILINE):
        for folder in (Path(mount.path, path) for mount in procfs.mounts() if mount.kind == "cgroup2"):
            if procfs.read(folder / "cgroup.procs").split() == [str(os.getpid())]:
                return folder
    return None
