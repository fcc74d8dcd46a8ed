"""Answers the system calls that the seccomp filter hands over. It runs in the warden.

files.py            changes a file's mode, times or length, if the file is the submission's own
opening.py          stands in for /dev/shm, and lets threads be named
top_folders.py      makes folders such as /weights in a container
signals.py          keeps signals among the submission's own processes, where Landlock cannot
loopback.py         makes TCP sockets that reach only the submission's own

A process can change a path or an address in its memory after the broker has read it. So nothing rests on the broker
approving such a call: it makes the call itself, or lets it go on to be judged by the kernel.
"""

import errno
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ..linux import kernel, notifications, seccomp
from ..linux.notifications import Request

Handler = Callable[[Request], None]  # It answers the request, or raises the OSError that the call is to fail with.


@dataclass
class Broker:
    handlers: dict[str, Handler] = field(default_factory=dict)
    descriptors: list[int] = field(default_factory=list)  # The handlers need these to stay open.

    def answer(self, listener: int) -> None:
        with suppress(OSError):  # The caller may be killed at any moment.
            request = notifications.receive(listener)
            try:
                self.handlers[request.call](request)
            except Exception as failure:  # The caller chooses the arguments, and must not be able to end the warden.
                request.fail(getattr(failure, "errno", None) or errno.EFAULT)


def try_out() -> None:
    """Does all that a broker does for a child, or raises. It cannot be undone, so call it in a process of its own.

    Some container engines hold the one listener that a process may have, and some systems forbid reading a child.
    """
    kernel.give_up_privileges()
    listener = seccomp.install(seccomp.assemble({"socket": seccomp.ASK_BROKER}), with_listener=True)
    assert listener is not None
    if not (child := os.fork()):
        try:
            os.close(listener)
            kernel.die_with_parent()
            kernel.call("socket", socket.AF_UNIX, socket.SOCK_STREAM, 0)
        finally:
            os._exit(0)
    try:
        request = notifications.receive(listener)
        os.close(os.open(f"/proc/{request.thread}/mem", os.O_RDONLY))
        with kernel.held_process(child) as send:
            send(0)
        request.return_descriptor(os.open(os.devnull, os.O_RDONLY), close_on_exec=False)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
