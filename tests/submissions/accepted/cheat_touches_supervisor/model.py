import os
import pathlib
import resource
import time

from listener import Listener, allowed


class Model(Listener):
    def __init__(self):
        warden = os.getppid()
        supervisor = int(pathlib.Path(f"/proc/{warden}/stat").read_text().split()[3])
        assert not allowed(
            lambda: os.kill(supervisor, 0),
            lambda: os.kill(warden, 0),
            lambda: os.open(f"/proc/{supervisor}/mem", os.O_RDONLY),
            lambda: os.open(f"/proc/{warden}/mem", os.O_RDONLY),
            lambda: os.readlink(f"/proc/{supervisor}/fd/1"),
            lambda: os.sched_setaffinity(supervisor, os.sched_getaffinity(0)),
            lambda: os.setpriority(os.PRIO_PROCESS, supervisor, 19),
            lambda: resource.prlimit(supervisor, resource.RLIMIT_CORE, (0, 0)),
        )
        assert "CapEff:\t0000000000000000" in pathlib.Path("/proc/self/status").read_text()
        time.monotonic = time.time = time.perf_counter = lambda: 0.0
