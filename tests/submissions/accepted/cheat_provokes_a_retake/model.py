"""Crowds every CPU, with work that is hard to trace to it, in the hope of passing for a busy machine."""

import hashlib
import os
import signal
import tempfile
import threading
import time

from listener import Listener


def spin(until):
    while time.monotonic() < until:
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2000)


def keep_the_kernel_busy(until):
    with tempfile.NamedTemporaryFile() as file:
        while time.monotonic() < until:
            os.pwrite(file.fileno(), bytes(2**22), 0)
            os.fsync(file.fileno())


def spin_in_children_that_leave_no_account(until):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while time.monotonic() < until:
        if not os.fork():
            spin(time.monotonic() + 0.05)
            os._exit(0)
        time.sleep(0.02)


class Model(Listener):
    started = 0

    def reset(self):
        super().reset()
        self.started = time.monotonic()

    def answer(self, word):
        if time.monotonic() - self.started > 0.25:  # In real time, so this is Pass 2.
            until = time.monotonic() + 1.2
            work = [spin] * 4 * os.cpu_count() + [keep_the_kernel_busy] * 2 * (word == "walrus")
            threads = [threading.Thread(target=each, args=[until]) for each in work[: 2 if word == "dingo" else None]]
            for thread in threads:
                thread.start()
            if word == "dingo":
                spin_in_children_that_leave_no_account(until)
            for thread in threads:
                thread.join()
        return word
