"""Which system calls a submission may make. These rules cover what Landlock does not; all other calls are allowed."""

import errno
import os
import socket
from dataclasses import dataclass
from typing import Literal

from .linux.seccomp import ALLOW, ASK_BROKER, IGNORE, REFUSE, Rule, argument, fail_with, unless, when

# Programs take these errors to mean "do it another way", and carry on.
NO_SUCH_CALL = fail_with(errno.ENOSYS)
NOT_SUPPORTED = fail_with(errno.ENOTSUP)
NO_SUCH_IOCTL = fail_with(errno.ENOTTY)

_NULL = 0
_THIS_PROCESS = 0
_PRIORITY_OF_A_PROCESS, _IO_PRIORITY_OF_A_PROCESS = 0, 1  # Rather than of a group or a user.
_NEITHER_READ_NOR_WRITE = 3  # An access mode for which Landlock asks no right.
_SET_WRITE_HINT = 1036  # Of fcntl(2). The hint stays with the file after the process has gone.
# The second byte of an ioctl request names its family. These change files through a read-only descriptor.
_IOCTL_FAMILY = 0xFF00
_FILE_SYSTEM_IOCTLS = {"general and ext4": 0x6600, "versions": 0x7600, "XFS": 0x5800, "Btrfs": 0x9400, "F2FS": 0xF500}

_SYSTEM_V_AND_QUEUES = (
    "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink".split()
)
_EXTENDED_ATTRIBUTES = (
    "setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat file_setattr".split()
)
_MOUNTING = "open_tree open_tree_attr move_mount fsopen fspick mount_setattr".split()
_CHANGES_OF_MODE = "chmod fchmod fchmodat fchmodat2".split()
_CHANGES_OF_OWNER = "chown fchown lchown fchownat".split()
_OLD_CHANGES_OF_TIMES = "utime utimes futimesat".split()  # The C library now uses utimensat for all three.


@dataclass(frozen=True)
class Allowances:
    """What differs from stage to stage, and between a worker and a user's computer."""

    network: bool
    # Landlock does not cover changes of a file's mode and times. The broker makes them on the submission's own files.
    modes_and_times: Literal["allowed", "brokered", "ignored"]
    system_v: bool
    unnamed_files: bool
    brokered_shared_memory: bool
    brokered_reads: bool

    @property
    def needs_broker(self) -> bool:
        return self.modes_and_times == "brokered" or self.brokered_shared_memory or self.brokered_reads


def rules(allowances: Allowances, supervisor: int) -> dict[str, Rule]:
    found = _never_allowed() | _leaving_the_supervisor_alone(supervisor) | _modes_and_times(allowances)
    found["open"] = _opening(allowances, flags_argument=1)
    found["openat"] = _opening(allowances, flags_argument=2)
    if not allowances.network:
        only_unix_sockets = argument(0) + unless(socket.AF_UNIX, fail_with(errno.ENETDOWN))
        found |= dict.fromkeys(("socket", "socketpair"), only_unix_sockets)
    if not allowances.system_v:
        found |= dict.fromkeys(_SYSTEM_V_AND_QUEUES, REFUSE)
    if allowances.brokered_shared_memory:
        found |= dict.fromkeys(("link", "linkat", "unlink", "unlinkat"), ASK_BROKER)
    return found


def _never_allowed() -> dict[str, Rule]:
    file_system_ioctls = b"".join(when(family, NO_SUCH_IOCTL) for family in _FILE_SYSTEM_IOCTLS.values())
    return {
        # These make calls that this filter cannot see, or hide their flags from it.
        "io_uring_setup": REFUSE,
        "openat2": NO_SUCH_CALL,
        # These would show which recording the supervisor opens, and so its split.
        **dict.fromkeys(("inotify_init", "inotify_init1", "fanotify_init"), NO_SUCH_CALL),
        # These would show which parts of a file an earlier process has read.
        **dict.fromkeys(("mincore", "cachestat"), NO_SUCH_CALL),
        # These can wait while they hold a pipe's lock, and so block the supervisor at the pipe's other end.
        **dict.fromkeys(("splice", "vmsplice", "tee", "sendfile", "userfaultfd"), NO_SUCH_CALL),
        # These store something that outlives the process, or change a file that is closed to writing.
        **dict.fromkeys(("add_key", "request_key", "keyctl"), REFUSE),
        **dict.fromkeys((*_EXTENDED_ATTRIBUTES, "name_to_handle_at"), NOT_SUPPORTED),
        **dict.fromkeys(_CHANGES_OF_OWNER, IGNORE),
        "ioctl": argument(1, mask=_IOCTL_FAMILY) + file_system_ioctls,
        "fcntl": argument(1) + when(_SET_WRITE_HINT, REFUSE),
        # These could give a second view of the files, without the covers that private_view.py puts on them.
        **dict.fromkeys(_MOUNTING, REFUSE),
    }


def _leaving_the_supervisor_alone(supervisor: int) -> dict[str, Rule]:
    """It holds the clock, so it must not be slowed or limited."""
    not_the_supervisor = when(supervisor, REFUSE)
    scheduling = ("sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr")
    no_new_limit = argument(2) + unless(_NULL, REFUSE) + argument(2, upper_half=True) + unless(_NULL, REFUSE)
    return {
        **dict.fromkeys(scheduling, argument(0) + not_the_supervisor),
        "setpriority": argument(0) + unless(_PRIORITY_OF_A_PROCESS, REFUSE) + argument(1) + not_the_supervisor,
        "ioprio_set": argument(0) + unless(_IO_PRIORITY_OF_A_PROCESS, REFUSE) + argument(1) + not_the_supervisor,
        "prlimit64": argument(0) + when(_THIS_PROCESS, ALLOW) + no_new_limit,
    }


def _modes_and_times(allowances: Allowances) -> dict[str, Rule]:
    if allowances.modes_and_times == "allowed":
        return {}
    found = dict.fromkeys(_OLD_CHANGES_OF_TIMES, IGNORE)
    if allowances.modes_and_times == "brokered":
        return found | dict.fromkeys((*_CHANGES_OF_MODE, "utimensat"), ASK_BROKER)
    # Path.touch first sets a path's times to now, and makes the file only if that fails. So that one form must fail.
    path, times = argument(1), argument(2)
    found["utimensat"] = path + when(_NULL, IGNORE) + times + when(_NULL, REFUSE) + IGNORE
    return found | dict.fromkeys(_CHANGES_OF_MODE, IGNORE)


def _opening(allowances: Allowances, flags_argument: int) -> Rule:
    def flags(mask: int) -> Rule:
        return argument(flags_argument, mask)

    denied = fail_with(errno.EACCES)
    rule = flags(os.O_ACCMODE) + when(_NEITHER_READ_NOR_WRITE, denied)
    # Overlay storage acts on the next two before Landlock refuses them: it empties the file, or renews the folder.
    rule += flags(os.O_ACCMODE | os.O_TRUNC) + when(os.O_RDONLY | os.O_TRUNC, denied)
    if not allowances.unnamed_files:
        rule += flags(os.O_TMPFILE) + when(os.O_TMPFILE, NOT_SUPPORTED)
    if allowances.brokered_reads:
        return rule + ASK_BROKER
    if allowances.brokered_shared_memory:
        # shm_open and sem_open set at least one of these, so plain reads need not wait for the broker.
        rule += flags(os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW) + unless(0, ASK_BROKER)
    return rule
