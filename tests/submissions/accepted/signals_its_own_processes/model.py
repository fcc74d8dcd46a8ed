import os
import signal
import subprocess
import threading

from listener import Listener


class Model(Listener):
    def __init__(self):
        alone, group = (subprocess.Popen(["sleep", "99"], start_new_session=True) for _ in range(2))
        alone.terminate()
        os.killpg(group.pid, signal.SIGKILL)
        assert (alone.wait(), group.wait()) == (-signal.SIGTERM, -signal.SIGKILL)
        assert subprocess.run(["timeout", "0.01", "sleep", "99"]).returncode == 124
        signal.signal(signal.SIGCHLD, lambda *_: None)
        children = [subprocess.Popen(["sleep", f"0.0{number}"]) for number in range(10, 40)]
        while any(child.poll() is None for child in children):
            os.listdir()  # It must not fail when a child ends while the broker looks at it.
        heard = []
        signal.signal(signal.SIGUSR1, lambda *_: heard.append(True))
        os.kill(os.getpid(), signal.SIGUSR1)
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        assert heard == [True, True]
        try:
            os.kill(alone.pid, 0)
        except ProcessLookupError:
            return
        raise AssertionError("a process that has ended still answers")
