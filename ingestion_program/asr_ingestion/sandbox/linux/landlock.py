"""Landlock: a process gives up every file but those that a ruleset allows, and all signals to processes outside it."""

import errno
import os
import stat
import struct
from enum import IntFlag
from pathlib import Path

from . import kernel

REQUIRED_ABI = 6  # Linux 6.12, the first whose Landlock limits signals.
_ABI_WITH_SOCKET_FILES = 9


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
    MOVE_BETWEEN_FOLDERS = 1 << 13
    TRUNCATE = 1 << 14
    CONTROL_DEVICE = 1 << 15
    CONNECT_TO_OTHERS_SOCKET = 1 << 16  # A process needs no right for the sockets of its own tree.


LIST = Right.LIST_FOLDER
READ = Right.EXECUTE | Right.READ_FILE | Right.LIST_FOLDER
WRITE = ~Right.CONNECT_TO_OTHERS_SOCKET  # Every other right, reading included.
_RIGHTS_OF_FILES = Right.EXECUTE | Right.WRITE_FILE | Right.READ_FILE | Right.TRUNCATE | Right.CONTROL_DEVICE

# What a process may do only within its own tree.
_SCOPE_ABSTRACT_SOCKETS = 1 << 0
_SCOPE_SIGNALS = 1 << 1

# System calls, which have these numbers on every processor, and their options.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION = 1
_RULE_FOR_A_PATH = 1


def abi() -> int:
    """0 where there is no Landlock."""
    try:
        return kernel.call("syscall", _CREATE_RULESET, None, 0, _ASK_FOR_VERSION) if kernel.IS_LINUX else 0
    except OSError:
        return 0


class Ruleset:
    """What may be opened. A rule holds the file or folder itself, so swapping its path later gains nothing."""

    def __init__(self) -> None:
        restricted = WRITE
        if abi() >= _ABI_WITH_SOCKET_FILES:
            restricted |= Right.CONNECT_TO_OTHERS_SOCKET
        network_rights = 0  # The seccomp filter decides about the network.
        attributes = struct.pack("=QQQ", restricted, network_rights, _SCOPE_ABSTRACT_SOCKETS | _SCOPE_SIGNALS)
        self._descriptor = kernel.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)

    def allow(self, path: str | Path, rights: Right) -> None:
        """For the path and all below it. A link, or a path that cannot be reached, gets no rule."""
        try:
            opened = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        try:
            mode = os.fstat(opened).st_mode
            if not stat.S_ISDIR(mode):
                rights &= _RIGHTS_OF_FILES
            if rights and not stat.S_ISLNK(mode):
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
