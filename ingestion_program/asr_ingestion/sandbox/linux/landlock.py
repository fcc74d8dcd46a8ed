"""Landlock: a process gives up every file but those that a ruleset allows, and all signals to processes outside it."""

import errno
import os
import stat
import struct
from contextlib import suppress
from enum import IntFlag
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import kernel


class Right(IntFlag):
    EXECUTE = 1 << 0
    WRITE_FILE = 1 << 1
    READ_FILE = 1 << 2
    LIST_FOLDER = 1 << 3
    REMOVE_FOLDER = 1 << 4
    REMOVE_FILE = 1 << 5
    MAKE_CHARACTER_DEVICE = 1 << 6
    MAKE_FOLDER = 1 << 7
    MAKE_FILE = 1 << 8
    MAKE_SOCKET = 1 << 9
    MAKE_FIFO = 1 << 10
    MAKE_BLOCK_DEVICE = 1 << 11
    MAKE_LINK = 1 << 12
    MOVE_BETWEEN_FOLDERS = 1 << 13  # From Linux 5.19 (ABI 2). Before that, no file can be moved.
    TRUNCATE = 1 << 14  # From Linux 6.2 (ABI 3).
    CONTROL_DEVICE = 1 << 15  # From Linux 6.10 (ABI 5). Opening the device takes a right in any case.
    CONNECT_TO_OTHERS_SOCKET = 1 << 16  # From ABI 9. A process needs no right for the sockets of its own tree.


_FIRST_RIGHTS = Right(Right.MOVE_BETWEEN_FOLDERS - 1)  # Every Landlock has these.
LIST = Right.LIST_FOLDER
READ = Right.EXECUTE | Right.READ_FILE | Right.LIST_FOLDER
WRITE = ~Right.CONNECT_TO_OTHERS_SOCKET  # Every other right, reading included.
_RIGHTS_OF_FILES = Right.EXECUTE | Right.WRITE_FILE | Right.READ_FILE | Right.TRUNCATE | Right.CONTROL_DEVICE

# What a process may do only within its own tree, from Linux 6.12 (ABI 6).
_SCOPE_ABSTRACT_SOCKETS = 1 << 0
_SCOPE_SIGNALS = 1 << 1
_SCOPES = _SCOPE_ABSTRACT_SOCKETS | _SCOPE_SIGNALS

# System calls, which have these numbers on every processor, and their options.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_FOR_A_PATH = 1


class Features(NamedTuple):
    rights: Right  # Those that this kernel can withhold. It allows the others, but for MOVE_BETWEEN_FOLDERS.
    has_scopes: bool


def features() -> Features:
    """No rights where there is no Landlock. Some kernels refuse rulesets of the version that they claim."""
    rights = Right(0)
    for right in Right:
        if kernel.IS_LINUX and _accepts(right, scopes=0):
            rights |= right
    found = Features(rights, has_scopes=bool(rights) and _accepts(rights, _SCOPES))
    if _FIRST_RIGHTS in rights and kernel.succeeds_in_a_child(partial(_try_enforcing, found)):
        return found
    return Features(Right(0), has_scopes=False)


def _create(rights: Right, scopes: int) -> int:
    network_rights = 0  # The seccomp filter decides about the network.
    attributes = struct.pack("=QQQ", rights, network_rights, scopes)
    return kernel.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


def _accepts(rights: Right, scopes: int) -> bool:
    try:
        os.close(_create(rights, scopes))
    except OSError:
        return False
    return True


def _try_enforcing(found: Features) -> None:
    kernel.give_up_privileges()
    Ruleset(found).enforce()
    with suppress(PermissionError):
        os.open(os.devnull, os.O_RDONLY)
        raise OSError("an empty ruleset has let a file be opened")


class Ruleset:
    """What may be opened. A rule holds the file or folder itself, so swapping its path later gains nothing."""

    def __init__(self, features: Features) -> None:
        self._withheld = features.rights
        self._descriptor = _create(features.rights, _SCOPES if features.has_scopes else 0)

    def allow(self, path: str | Path, rights: Right) -> None:
        """For the path and all below it. A path that cannot be reached, or has a link anywhere in it, gets no rule."""
        try:
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        try:
            mode = os.fstat(opened).st_mode
            rights &= self._withheld
            if not stat.S_ISDIR(mode):
                rights &= _RIGHTS_OF_FILES
            if rights and not stat.S_ISLNK(mode) and os.readlink(f"/proc/self/fd/{opened}") == str(path):
                rule = struct.pack("=Qi", rights, opened)
                kernel.call("syscall", _ADD_RULE, self._descriptor, _RULE_FOR_A_PATH, rule, 0)
        except OSError as error:
            if error.errno != errno.EBADFD:  # A namespace handle or the like, which no rule can name.
                raise
        finally:
            os.close(opened)

    def enforce(self) -> None:
        """Irrevocable, for this process and all that it starts."""
        kernel.call("syscall", _RESTRICT_SELF, self._descriptor, 0)
