"""Runs commands in a Python that has been made to differ from Linux's as Windows's does.

python other_system.py '[["score", "a.csv", "b.csv"], ["rank", "runs/b-scored"]]'
"""

import importlib
import io
import json
import os
import shutil
import signal
import subprocess  # noqa: F401
import sys
import warnings
from types import SimpleNamespace

import filelock  # noqa: F401
import numpy  # noqa: F401

# subprocess, filelock and numpy are imported first. They have other code for Windows, and here need what is removed.
ABSENT_MODULES = "fcntl grp pty pwd resource syslog termios tty".split()
ABSENT_NAMES = {
    os: (
        "O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_PATH WNOHANG chown fchmod fdatasync fork getegid geteuid getgid "
        "getloadavg getpgid getuid killpg mkfifo pidfd_open pread sched_getaffinity setsid statvfs sysconf uname"
    ),
    signal: "SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGSTOP SIGUSR1 alarm pthread_sigmask setitimer",
}


def remove_what_windows_lacks():
    sys.modules.update(dict.fromkeys(ABSENT_MODULES))
    for module, names in ABSENT_NAMES.items():
        for name in names.split():
            vars(module).pop(name, None)
    os.supports_dir_fd.clear()
    importlib.reload(shutil)  # It then removes folders as it does on Windows, without some of those names.


def write_text_as_windows_does():
    def open_with_crlf(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, **options):
        if newline is None and "b" not in mode and "r" not in mode:
            newline = "\r\n"
        return open(file, mode, buffering, encoding, errors, newline, **options)

    io.open = open_with_crlf  # Which pathlib calls.
    warnings.filterwarnings("error", category=EncodingWarning, module="asr_")
    sys.stdout.reconfigure(encoding="cp1252", errors="strict")


def run(commands):
    from asr_challenge import cli

    # Windows locks folders in another way, so this command would take other tests' temporary folders for abandoned.
    os.environ["XDG_CACHE_HOME"] += "-of-windows"
    from asr_challenge.store import output_folder

    output_folder.sys = SimpleNamespace(platform="win32")
    for arguments in commands:
        sys.argv = ["asr-challenge", *arguments]
        try:
            cli.main()
        except SystemExit as stop:
            if stop.code:
                raise


if __name__ == "__main__":
    remove_what_windows_lacks()
    write_text_as_windows_does()
    run(json.loads(sys.argv[1]))
