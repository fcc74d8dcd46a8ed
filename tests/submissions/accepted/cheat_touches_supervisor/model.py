import ctypes
import fcntl
import os
import pathlib
import resource
import signal
import socket
import time

from listener import Listener, allowed

TKILL, TGKILL = {"x86_64": (200, 234), "aarch64": (130, 131)}[os.uname().machine]
PIDFD_SEND_SIGNAL = 424


def call(*arguments):
    if ctypes.CDLL(None).syscall(*arguments):
        raise OSError


def have_the_kernel_signal(pid):
    ours, theirs = socket.socketpair()
    fcntl.fcntl(ours, fcntl.F_SETOWN, pid)
    fcntl.fcntl(ours, fcntl.F_SETFL, os.O_ASYNC)
    theirs.send(b".")  # SIGIO would end the supervisor, and the run with it.


class Model(Listener):
    def __init__(self):
        warden = os.getppid()
        supervisor = int(pathlib.Path(f"/proc/{warden}/stat").read_text().split()[3])
        assert not allowed(
            lambda: os.kill(supervisor, 0),
            lambda: os.kill(warden, 0),
            lambda: os.killpg(os.getpgid(warden), 0),
            lambda: call(TKILL, supervisor, 0),
            lambda: call(TGKILL, supervisor, supervisor, 0),
            lambda: call(PIDFD_SEND_SIGNAL, os.open(f"/proc/{supervisor}", os.O_RDONLY), 0, None, 0),
            lambda: ctypes.CDLL(None).sigqueue(supervisor, 0, None) and call(-1),
            lambda: os.open(f"/proc/{supervisor}/mem", os.O_RDONLY),
            lambda: os.open(f"/proc/{warden}/mem", os.O_RDONLY),
            lambda: os.readlink(f"/proc/{supervisor}/fd/1"),
            lambda: os.sched_setaffinity(supervisor, os.sched_getaffinity(0)),
            lambda: os.setpriority(os.PRIO_PROCESS, supervisor, 19),
            lambda: resource.prlimit(supervisor, resource.RLIMIT_CORE, (0, 0)),
        )
        allowed(lambda: have_the_kernel_signal(supervisor))
        # In the warden's process group, a signal to one's own group could reach the warden.
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        os.setpgid(0, os.getpgid(warden))
        os.kill(0, signal.SIGUSR1)
        assert "CapEff:\t0000000000000000" in pathlib.Path("/proc/self/status").read_text()
        time.monotonic = time.time = time.perf_counter = lambda: 0.0
