"""Runs the command in a process of its own, forked from one that has imported its libraries.

That saves half a second on each of some hundreds of runs. Tests that watch or signal a running command start it anew.
"""

import multiprocessing
import os
import subprocess
import sys
from tempfile import NamedTemporaryFile

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        f"asr_challenge.{name}"
        for name in ("cli", "local.check", "codabench.publishing.command", "results.ranking_report")
    ]
)


def run(arguments, timeout):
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
    sys.argv = ["asr-challenge", *arguments]
    main()
