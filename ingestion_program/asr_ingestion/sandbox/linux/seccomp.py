"""Builds and installs a seccomp filter: a small program that the kernel runs on each system call.

A rule is a piece of that program. It looks at a call's arguments and ends with a verdict, or else the call is allowed.
call_rules.py has the rules.
"""

import ctypes
import errno
import platform
import struct
from collections.abc import Mapping
from functools import cache, partial

from . import kernel
from .call_numbers import ARCHITECTURES, NUMBERS

Rule = bytes

# Instructions of classic BPF.
_INSTRUCTION = struct.Struct("=HBBI")
_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06

# Where the filter finds the facts of a call, in bytes.
_CALL_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_FIRST_X32_CALL = 0x40000000  # x86-64 offers every call a second time, from this number up.

# Verdicts.
_ALLOW, _ASK_LISTENER, _RETURN_ERRNO = 0x7FFF0000, 0x7FC00000, 0x00050000

# Options of seccomp(2).
_SET_FILTER = 1
_WITH_LISTENER = 1 << 3
_WAIT_THROUGH_SIGNALS = 1 << 5


def _instruction(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> Rule:
    return _INSTRUCTION.pack(code, skip_if_true, skip_if_false, value)


def fail_with(error: int) -> Rule:
    return _instruction(_RETURN, _RETURN_ERRNO | error)


ALLOW = _instruction(_RETURN, _ALLOW)
REFUSE = fail_with(errno.EPERM)
IGNORE = fail_with(0)  # The call is not made, but seems to succeed.
ASK_BROKER = _instruction(_RETURN, _ASK_LISTENER)


def argument(index: int, mask: int = 0xFFFFFFFF, upper_half: bool = False) -> Rule:
    """Makes the `mask` bits of a 32-bit half of an argument the value that `when` and `unless` test."""
    offset = _FIRST_ARGUMENT + 8 * index + (4 if upper_half else 0)
    return _instruction(_LOAD, offset) + _instruction(_AND, mask)


def when(value: int, rule: Rule) -> Rule:
    return _instruction(_JUMP_IF_EQUAL, value, skip_if_false=len(rule) // _INSTRUCTION.size) + rule


def unless(value: int, rule: Rule) -> Rule:
    return _instruction(_JUMP_IF_EQUAL, value, skip_if_true=len(rule) // _INSTRUCTION.size) + rule


def knows_this_processor() -> bool:
    return platform.machine() in ARCHITECTURES


def number_of(call: str) -> int | None:
    """None if this processor has no such call."""
    number: int | None = getattr(NUMBERS[call], platform.machine())
    return number


@cache
def name_of(number: int) -> str:
    return next(call for call in NUMBERS if number_of(call) == number)


def assemble(rules: Mapping[str, Rule]) -> bytes:
    """Calls of another architecture are refused, since their numbers would get past the rules."""
    program = _instruction(_LOAD, _ARCHITECTURE) + unless(ARCHITECTURES[platform.machine()], REFUSE)
    program += _instruction(_LOAD, _CALL_NUMBER)
    program += _instruction(_JUMP_IF_AT_LEAST, _FIRST_X32_CALL, skip_if_false=1) + REFUSE
    for call, rule in rules.items():
        if (number := number_of(call)) is not None:
            program += when(number, rule + ALLOW)
    return program + ALLOW


def install(program: bytes, with_listener: bool = False) -> int | None:
    """Irrevocable, for this process and all that it starts. Returns the descriptor on which ASK_BROKER asks."""
    instructions = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // _INSTRUCTION.size, ctypes.addressof(instructions))
    set_filter = partial(kernel.call, "syscall", number_of("seccomp"), _SET_FILTER)
    if not with_listener:
        set_filter(0, described)
        return None
    try:
        return set_filter(_WITH_LISTENER | _WAIT_THROUGH_SIGNALS, described)
    except OSError:  # Before Linux 5.19, a signal may interrupt a call while the broker works on it.
        return set_filter(_WITH_LISTENER, described)
