"""Keeps a submission's signals among its own processes. From Linux 6.12 on, Landlock does that instead.

A process id may pass to a stranger between the broker's look and the kernel's. So a call is let go on only if it aims
at the caller's own process, which lives as long as the call. Any other signal is sent by the broker.
"""

import errno
import os
from contextlib import suppress

from ...machine import procfs, usage
from ..linux import kernel, seccomp
from ..linux.notifications import Request, signed

_OWN_GROUP, _EVERY_PROCESS = 0, -1


def send_signal(request: Request) -> None:
    caller = procfs.field(f"/proc/{request.thread}/status", "Tgid")
    target, number = map(signed, request.arguments[:2])
    if not caller:
        request.fail(errno.EPERM)
    elif target == (request.thread if request.call == "tkill" else caller):
        request.go_on()
    elif request.call == "tkill":  # tgkill fails unless the thread is one of the caller's.
        kernel.call("syscall", seccomp.number_of("tgkill"), caller, target, number)
        request.succeed()
    elif request.call != "kill":
        request.fail(errno.EPERM)
    elif target > 0:
        _send_if_own(target, number)
        request.succeed()
    else:
        _send_to_group(request, caller, target, number)


def _send_to_group(request: Request, caller: int, target: int, number: int) -> None:
    tree = usage.descendants(os.getpid())
    if target == _EVERY_PROCESS:
        members = [pid for pid in tree if pid != caller]
    else:
        group = os.getpgid(caller) if target == _OWN_GROUP else -target
        members = [pid for pid in tree if _group_of(pid) == group]
    if not members:
        request.fail(errno.ESRCH)
        return
    for pid in set(members) - {caller}:
        with suppress(ProcessLookupError):
            _send_if_own(pid, number)
    request.succeed()
    if caller in members:  # Only now, since the signal could make the call start again.
        _send_if_own(caller, number)


def _group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except ProcessLookupError:
        return None


def _send_if_own(pid: int, number: int) -> None:
    with kernel.held_process(pid) as send:
        ancestor = pid
        while (ancestor := procfs.field(f"/proc/{ancestor}/status", "PPid")) != os.getpid():
            if not ancestor:
                send(0)  # If it has ended meanwhile, that is the error.
                raise OSError(errno.EPERM, "not one of the submission's processes")
        send(number)
