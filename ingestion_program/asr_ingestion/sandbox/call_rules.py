"""Which system calls a submission may make. These rules cover what Landlock does not; all other calls are allowed."""

import errno
import os
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .broker.loopback import LEAST_TTL_OPTION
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
_SET_OWNER, _SET_OWNER_EXTENDED = 8, 15  # Of fcntl(2).
_SET_SOCKET_OWNER, _SET_SOCKET_GROUP = 0x8901, 0x8902  # Of ioctl(2).
_SOCKET_KIND = 0xF  # The other bits of that argument are options.
_USUAL_PROTOCOL = 0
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

# The broker has a handler for each of these groups.
CHANGING_MODE_OR_TIMES = [*_CHANGES_OF_MODE, "utimensat"]
LINKING_AND_UNLINKING = "link linkat unlink unlinkat".split()
MAKING_FOLDERS = "mkdir mkdirat".split()
SIGNALLING = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo".split()


Network = Literal[
    "open",
    "own namespace",  # There is no other host, and no other program on 127.0.0.1.
    "own loopback",  # There is no other program on 127.0.0.1. The broker makes sockets that reach no other host.
    "shared loopback",  # The broker makes sockets that reach no other program either.
    "unix sockets",  # No TCP at all.
]
_BROKERED_NETWORKS = ("own loopback", "shared loopback")


@dataclass(frozen=True)
class Allowances:
    """What differs from stage to stage, from kernel to kernel, and between a worker and a user's computer."""

    network: Network
    # NCCL needs them. They need no `connect`, so where other programs share the network, one could reach those unseen.
    unix_datagrams: bool
    # Landlock does not cover changes of a file's mode and times. The broker makes them on the submission's own files.
    modes_and_times: Literal["allowed", "brokered", "ignored"]
    system_v: bool
    unnamed_files: bool
    brokered_shared_memory: bool
    brokered_folders: bool
    brokered_writes: bool
    # Older kernels' Landlock does not cover these two.
    brokered_signals: bool
    brokered_truncation: bool

    @property
    def needs_broker(self) -> bool:
        return (
            self.network in _BROKERED_NETWORKS
            or self.modes_and_times == "brokered"
            or self.brokered_shared_memory
            or self.brokered_folders
            or self.brokered_writes
            or self.brokered_signals
            or self.brokered_truncation
        )


def rules(allowances: Allowances, watchers: Iterable[int]) -> dict[str, Rule]:
    found = _never_allowed() | _leaving_alone(watchers) | _modes_and_times(allowances)
    found |= _network(allowances.network, allowances.unix_datagrams)
    found["open"] = _opening(allowances, flags_argument=1)
    found["openat"] = _opening(allowances, flags_argument=2)
    if not allowances.system_v:
        found |= dict.fromkeys(_SYSTEM_V_AND_QUEUES, REFUSE)
    if allowances.brokered_shared_memory:
        found |= dict.fromkeys(LINKING_AND_UNLINKING, ASK_BROKER)
    if allowances.brokered_folders:
        found |= dict.fromkeys(MAKING_FOLDERS, ASK_BROKER)
    if allowances.brokered_truncation:
        found["truncate"] = ASK_BROKER  # ftruncate and O_TRUNC need a file that is open for writing.
    if allowances.brokered_signals:
        found |= dict.fromkeys(SIGNALLING, ASK_BROKER)
        found["pidfd_send_signal"] = NO_SUCH_CALL  # The broker could not tell which process it aims at.
        # These name a process that the kernel is to signal whenever a file is ready.
        found["fcntl"] += argument(1) + when(_SET_OWNER, REFUSE) + when(_SET_OWNER_EXTENDED, REFUSE)
        found["ioctl"] += argument(1) + when(_SET_SOCKET_OWNER, REFUSE) + when(_SET_SOCKET_GROUP, REFUSE)
    return found


def _network(network: Network, unix_datagrams: bool) -> dict[str, Rule]:
    if network == "open":
        return {}
    network_is_off = fail_with(errno.ENETDOWN)
    family, kind, protocol = argument(0), argument(1, mask=_SOCKET_KIND), argument(2)
    unix = kind + when(socket.SOCK_STREAM, ALLOW) + when(socket.SOCK_SEQPACKET, ALLOW)
    unix += (when(socket.SOCK_DGRAM, ALLOW) if unix_datagrams else b"") + network_is_off
    making = family + when(socket.AF_UNIX, unix)
    found = {"socketpair": making + network_is_off}
    if network != "unix sockets":
        verdict = ASK_BROKER if network in _BROKERED_NETWORKS else ALLOW
        tcp = protocol + when(_USUAL_PROTOCOL, verdict) + when(socket.IPPROTO_TCP, verdict) + network_is_off
        making += when(socket.AF_INET, kind + when(socket.SOCK_STREAM, tcp) + network_is_off)
        # Binding an IPv6 socket can move it off the loopback device. Programs take this error to mean "use IPv4".
        making += when(socket.AF_INET6, fail_with(errno.EAFNOSUPPORT))
        # It lists the machine's addresses, which torch.distributed asks for. Changing them takes a capability.
        making += when(socket.AF_NETLINK, protocol + when(socket.NETLINK_ROUTE, ALLOW) + network_is_off)
    found["socket"] = making + network_is_off
    if network == "shared loopback":
        found["connect"] = ASK_BROKER
        level, option = argument(1), argument(2)
        found["setsockopt"] = level + when(socket.IPPROTO_IP, option + when(LEAST_TTL_OPTION, REFUSE))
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
        **dict.fromkeys(("splice", "vmsplice", "tee", "userfaultfd"), NO_SUCH_CALL),
        "sendfile": fail_with(errno.EINVAL),  # "Not for this kind of file", the one error after which Java copies.
        # These store something that outlives the process, or change a file that is closed to writing.
        **dict.fromkeys(("add_key", "request_key", "keyctl"), REFUSE),
        **dict.fromkeys((*_EXTENDED_ATTRIBUTES, "name_to_handle_at"), NOT_SUPPORTED),
        **dict.fromkeys(_CHANGES_OF_OWNER, IGNORE),
        "ioctl": argument(1, mask=_IOCTL_FAMILY) + file_system_ioctls,
        "fcntl": argument(1) + when(_SET_WRITE_HINT, REFUSE),
        # These could give a second view of the files, without the covers that private_view.py puts on them.
        **dict.fromkeys(_MOUNTING, REFUSE),
    }


def _leaving_alone(watchers: Iterable[int]) -> dict[str, Rule]:
    """The supervisor holds the clock and the warden the memory limit, so neither may be slowed or limited."""
    no_watcher = b"".join(when(pid, REFUSE) for pid in watchers)
    scheduling = ("sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr")
    no_new_limit = argument(2) + unless(_NULL, REFUSE) + argument(2, upper_half=True) + unless(_NULL, REFUSE)
    return {
        **dict.fromkeys(scheduling, argument(0) + no_watcher),
        "setpriority": argument(0) + unless(_PRIORITY_OF_A_PROCESS, REFUSE) + argument(1) + no_watcher,
        "ioprio_set": argument(0) + unless(_IO_PRIORITY_OF_A_PROCESS, REFUSE) + argument(1) + no_watcher,
        "prlimit64": argument(0) + when(_THIS_PROCESS, ALLOW) + no_new_limit,
    }


def _modes_and_times(allowances: Allowances) -> dict[str, Rule]:
    if allowances.modes_and_times == "allowed":
        return {}
    found = dict.fromkeys(_OLD_CHANGES_OF_TIMES, IGNORE)
    if allowances.modes_and_times == "brokered":
        return found | dict.fromkeys(CHANGING_MODE_OR_TIMES, ASK_BROKER)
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
    if allowances.brokered_writes:
        rule += flags(os.O_ACCMODE) + unless(os.O_RDONLY, ASK_BROKER)
    if allowances.brokered_shared_memory:
        # shm_open and sem_open set at least one of these, so plain reads need not wait for the broker.
        rule += flags(os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW) + unless(0, ASK_BROKER)
    return rule
