"""Runs the command in a process of its own, forked from one that has imported its libraries.

That saves the start-up of some hundreds of runs. Tests that watch or signal a running command start it anew.
"""

import errno
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing import forkserver
from pathlib import Path
from tempfile import NamedTemporaryFile
from unittest.mock import patch

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["warm_up"])


def run(arguments, timeout):
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent)):  # The server may not be given our sys.path.
        forkserver.ensure_running()
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        process = _context.Process(target=_main, args=(arguments, dict(os.environ), stdout.name, stderr.name))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.terminate()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, process.exitcode, stdout.read(), stderr.read())


def _main(arguments, environment, stdout, stderr):
    from asr_challenge.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in (1, stdout), (2, stderr):
        os.dup2(os.open(path, os.O_WRONLY), descriptor)
    if mishap := os.environ.pop("MISHAP", ""):
        _arrange(*mishap.split())
    sys.argv = ["asr-challenge", *arguments]
    main()


def _arrange(mishap, number):
    """It is killed, interrupted or finds the disk full, just before it makes that change to a file or a folder."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
    changes, pid = itertools.count(1), os.getpid()

    def before(event, arguments):
        is_writing = (
            event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and "__pycache__" not in str(arguments)
        )
        is_a_change = is_writing or event in ("os.rename", "os.remove", "os.link")
        if is_a_change and os.getpid() == pid and next(changes) == int(number):
            os.write(2, b"The mishap happens.\n")
            if mishap == "full":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.kill(pid, signal.SIGKILL if mishap == "kill" else signal.SIGINT)

    sys.addaudithook(before)
