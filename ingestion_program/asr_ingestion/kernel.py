"""Every call to Linux's confinement interfaces: Landlock, seccomp, capabilities and prctl."""

import ctypes
import errno
import os
import platform
import signal
import stat
import struct
import sys

REQUIRED_ABI = 6  # Linux 6.12, the first whose Landlock scopes signals.

# Landlock's rights.
LIST = 1 << 3
READ = 1 << 0 | 1 << 2 | LIST
WRITE = (1 << 17) - 1  # Everything, renames across folders (REFER) included.
_OF_FILES = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 14 | 1 << 15 | 1 << 16
_CONNECT_TO_SOCKET_FILE = 1 << 16  # From ABI 9.
_SCOPE_SIGNALS_AND_ABSTRACT_SOCKETS = 3

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PDEATHSIG, _SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 22, 36, 38

# Each architecture's audit code, and its place in the pairs of call numbers below. None: it has no such call.
_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_CALLS: dict[str, tuple[int | None, int | None]] = {
    "socket": (41, 198), "socketpair": (53, 199), "io_uring_setup": (425, 425), "ioctl": (16, 29),
    "prlimit": (302, 261), "setpriority": (141, 140), "ioprio_set": (251, 30),
    "sched_setaffinity": (203, 122), "sched_setscheduler": (144, 119), "sched_setparam": (142, 118),
    "sched_setattr": (314, 274),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190), "semop": (65, 193),
    "semctl": (66, 191), "semtimedop": (220, 192), "msgget": (68, 186), "msgsnd": (69, 189), "msgctl": (71, 187),
    "mq_open": (240, 180),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466),
    "file_setattr": (469, 469),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
}  # fmt: skip
_SYSTEM_V = ("shm", "sem", "msg", "mq_")
_SET_INODE_ATTRIBUTES = (0x40086602, 0x401C5820, 0x40087602, 0x40086604)  # ioctls: flags, fsxattr, two versions
_AF_UNIX = 1

_LINUX = sys.platform == "linux"
_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes | None) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def _prctl(option: int, first: int, second: int | bytes = 0) -> None:
    if _LINUX:
        _call("prctl", option, first, second, 0, 0)


def landlock_abi() -> int:
    """0 where there is no Landlock, or no seccomp table for the processor."""
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1) if _LINUX and platform.machine() in _ARCHITECTURES else 0
    except OSError:
        return 0


def adopt_orphans() -> None:
    """Descendants that call setsid or outlive their parent stay descendants."""
    _prctl(_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_SET_PDEATHSIG, signal.SIGKILL)


class Ruleset:
    """What may be opened. A rule holds the file or folder itself, so swapping its path later gains nothing."""

    def __init__(self) -> None:
        self._handled = WRITE if landlock_abi() >= 9 else WRITE & ~_CONNECT_TO_SOCKET_FILE
        attributes = struct.pack("=QQQ", self._handled, 0, _SCOPE_SIGNALS_AND_ABSTRACT_SOCKETS)
        self.descriptor = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    def allow(self, path: str, rights: int) -> None:
        """A link, or a path that cannot be reached, gets no rule."""
        try:
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        try:
            mode = os.fstat(opened).st_mode
            rights &= self._handled if stat.S_ISDIR(mode) else self._handled & _OF_FILES
            if rights and not stat.S_ISLNK(mode):
                _call("syscall", _ADD_RULE, self.descriptor, 1, struct.pack("=Qi", rights, opened), 0)
        except OSError as error:
            if error.errno != errno.EBADFD:  # A namespace handle or the like, which no rule can name.
                raise
        finally:
            os.close(opened)


def _statement(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, if_true, if_false, value)


def _load(offset: int) -> bytes:
    return _statement(0x20, offset)


def _argument(index: int, high: bool = False) -> bytes:
    return _load(16 + 8 * index + 4 * high)


def _when(value: int, body: bytes) -> bytes:
    return _statement(0x15, value, if_false=len(body) // 8) + body


def _unless(value: int, body: bytes) -> bytes:
    return _statement(0x15, value, if_true=len(body) // 8) + body


def _answer(error: int) -> bytes:
    """The call is not made and gives this errno; with 0 it seems to succeed."""
    return _statement(0x06, 0x00050000 | error)


def seccomp_filter(supervisor: int, network: bool, traces: bool) -> bytes:
    """Without `traces`, nothing can be stored in files' attributes or in the kernel's own tables."""
    allow, refuse = _statement(0x06, 0x7FFF0000), _answer(errno.EPERM)
    not_supervisor = _when(supervisor, refuse)
    rules = {
        **dict.fromkeys(("io_uring_setup", "add_key", "request_key", "keyctl"), refuse),
        **{name: _argument(0) + not_supervisor for name in _CALLS if name.startswith("sched_")},
        # Only of one process, not of a group or a user.
        "setpriority": _argument(0) + _unless(0, refuse) + _argument(1) + not_supervisor,
        "ioprio_set": _argument(0) + _unless(1, refuse) + _argument(1) + not_supervisor,
        # Another process's limits may be read but not set.
        "prlimit": _argument(0) + _when(0, allow) + _argument(2) + _unless(0, refuse)
        + _argument(2, high=True) + _unless(0, refuse),
    }  # fmt: skip
    if not network:
        rules |= dict.fromkeys(("socket", "socketpair"), _argument(0) + _unless(_AF_UNIX, _answer(errno.ENETDOWN)))
    if not traces:
        rules |= {name: refuse for name in _CALLS if name.startswith(_SYSTEM_V) or name == "file_setattr"}
        # These answers let shutil.copy2 and the like carry on inside TMPDIR.
        rules |= {name: _answer(errno.ENOTSUP) for name in _CALLS if "xattr" in name}
        rules |= {name: _answer(0) for name in _CALLS if any(part in name for part in ("chmod", "chown", "utime"))}
        # Path.touch first sets a path's times to now, and makes the file only if that fails.
        rules["utimensat"] = _argument(1) + _when(0, _answer(0)) + _argument(2) + _when(0, refuse) + _answer(0)
        rules["ioctl"] = _argument(1) + b"".join(_when(request, refuse) for request in _SET_INODE_ATTRIBUTES)
    audit_code, column = _ARCHITECTURES[platform.machine()]
    program = _load(4) + _unless(audit_code, refuse) + _load(0)
    program += _statement(0x35, 0x40000000, if_false=1) + refuse  # x32 has its own numbers, from here up.
    for name, body in rules.items():
        if (number := _CALLS[name][column]) is not None:
            program += _when(number, body + allow)
    return program + allow


def confine(ruleset: Ruleset, seccomp: bytes) -> None:
    """Irrevocable, for this process and all that it starts."""
    _prctl(_SET_NO_NEW_PRIVS, 1)
    _call("syscall", _RESTRICT_SELF, ruleset.descriptor, 0)
    _call("capset", struct.pack("=Ii", 0x20080522, 0), bytes(24))
    program = ctypes.create_string_buffer(seccomp)
    _prctl(_SET_SECCOMP, 2, struct.pack("HP", len(seccomp) // 8, ctypes.addressof(program)))
