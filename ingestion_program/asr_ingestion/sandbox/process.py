"""The supervisor's end of one confined process. Nothing here blocks on it, and nothing it sends is trusted."""

import fcntl
import json
import os
import re
import signal
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from select import POLLIN, POLLOUT
from typing import NamedTuple, get_args

from ..failures import Fault
from ..logs import TAIL_BYTES, Log
from ..record import Cause
from ..untrusted import host
from . import cleanup, warden

BROKE_PROTOCOL = Fault(
    "protocol", "sent a result that was not asked for, or wrote to a file descriptor that it did not open,"
)
_READ_BYTES = 2**16
_LONGEST_STOP_S = cleanup.LONGEST_KILLING_S + 120  # The rest is for removing its TMPDIR.


class Reply(NamedTuple):
    kind: bytes
    text: str
    time: float
    chunks_done: int = 0  # For a partial that is kept. Replies that are read together have one time, but an order.


class Process:
    """A command with its output logged. `fault` is set once it is of no more use, `exit_code` once it has ended."""

    def __init__(self, launch: warden.Launch, log: Log, inherited: Sequence[int] = ()) -> None:
        self._log = log
        self._launch = launch
        self._output, theirs = os.pipe()
        self.pid, self._lifeline = warden.start(launch, theirs, inherited)
        for descriptor in (theirs, *inherited):
            os.close(descriptor)
        os.set_blocking(self._output, False)
        self._lifeline.setblocking(False)
        self._open = {self._output}
        self._owned = [self._output]
        self.tail = b""
        self.fault: Fault | None = None
        self.exit_code: int | None = None
        self.load_report: str | None = None

    def interests(self) -> dict[int, int]:
        """The descriptors to poll, and for what."""
        return dict.fromkeys((*self._open, self._lifeline.fileno()), POLLIN)

    def handle(self, descriptor: int) -> None:
        if descriptor == self._output:
            data = self._read(descriptor)
            self.tail = (self.tail + data)[-TAIL_BYTES:]
            self._log.write(data)
        elif descriptor == self._lifeline.fileno():
            lines = [""]  # What a warden that has died seems to say.
            with suppress(ConnectionError):
                lines = self._lifeline.recv(1000).decode().splitlines() or lines
            for line in lines:
                if line.startswith(warden.LOAD):
                    self.load_report = line.removeprefix(warden.LOAD)
                else:
                    self._drain()
                    self._end(line)

    def ask_about_load(self) -> None:
        """`load_report` is None until the warden answers."""
        self.load_report = None
        with suppress(OSError):
            self._lifeline.sendall(warden.ASK_ABOUT_LOAD)

    def stop(self) -> bool:
        """Ends it and all that it started, and says whether nothing of it is left."""
        self._lifeline.settimeout(_LONGEST_STOP_S)
        try:
            with suppress(ConnectionError):
                self._lifeline.sendall(warden.STOP)
                while self._lifeline.recv(1000):  # It closes when the warden exits.
                    pass
        except TimeoutError:
            os.kill(self.pid, signal.SIGKILL)
            is_clean = False
        else:
            is_clean = os.waitpid(self.pid, 0)[1] == 0
        self._drain()
        self._lifeline.close()
        for descriptor in self._owned:
            os.close(descriptor)
        return is_clean

    def _drain(self) -> None:
        for descriptor in list(self._open):
            for _ in range(32):  # More than a pipe holds.
                if descriptor in self._open:
                    self.handle(descriptor)

    def _read(self, descriptor: int) -> bytes:
        with suppress(BlockingIOError):
            if data := os.read(descriptor, _READ_BYTES):
                return data
            self._open.discard(descriptor)
        return b""

    def _end(self, outcome: str) -> None:
        self.exit_code = -signal.SIGKILL if outcome in ("", warden.OUT_OF_MEMORY) else int(outcome)
        if outcome == warden.OUT_OF_MEMORY:
            fault = Fault("memory", f"ran out of memory (the limit is {self._launch.memory_mb:,.0f} MB)")
        elif self.exit_code == -signal.SIGKILL:
            fault = Fault("memory", "was killed, most likely for running out of memory")
        elif self.exit_code < 0:
            fault = Fault("crashed", "crashed", f"signal {-self.exit_code}, {signal.strsignal(-self.exit_code)}")
        else:
            fault = Fault("crashed", "exited", f"status {self.exit_code}")
        self.fault = self.fault or fault


class ModelProcess(Process):
    """host.py with one Model. Each reply is stamped as it is read."""

    def __init__(self, launch: warden.Launch, log: Log, public_pcm: bytes) -> None:
        self._public_pcm = public_pcm
        (their_input, self._requests), (self._answers, their_output) = os.pipe(), os.pipe()
        with suppress(AttributeError, OSError):  # Most clips then go in one write.
            fcntl.fcntl(self._requests, fcntl.F_SETPIPE_SZ, 2**19)
        command = [*launch.command, str(their_input), str(their_output)]
        super().__init__(replace(launch, command=command), log, (their_input, their_output))
        for descriptor in self._requests, self._answers:
            os.set_blocking(descriptor, False)
            self._owned.append(descriptor)
        self._open.add(self._answers)
        self._backlog, self._unparsed = bytearray(), bytearray()
        self.replies: deque[Reply] = deque()

    def send(self, kind: bytes, test_audio: bytes = b"") -> None:
        """From the first test audio on, whatever the submission prints could spell it out. The log is told so here."""
        if test_audio:
            self._log.heard_test_audio = True
        self._send_frame(kind, test_audio)

    def send_public_clip(self) -> None:
        self._send_frame(host.WHOLE, self._public_pcm)

    def _send_frame(self, kind: bytes, payload: bytes) -> None:
        self._backlog += host.frame(kind, payload)
        self._flush()

    def interests(self) -> dict[int, int]:
        return super().interests() | ({self._requests: POLLOUT} if self._backlog else {})

    def handle(self, descriptor: int) -> None:
        if descriptor == self._requests:
            self._flush()
        elif descriptor == self._answers:
            self._unparsed += self._read(descriptor)
            self._parse(time.monotonic())
        else:
            super().handle(descriptor)

    def _flush(self) -> None:
        try:
            del self._backlog[: os.write(self._requests, self._backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # The warden will say how it ended.
            self._backlog.clear()

    def _parse(self, now: float) -> None:
        while len(self._unparsed) >= host.HEADER.size and not self.fault:
            kind, length = host.HEADER.unpack_from(self._unparsed)
            end = host.HEADER.size + length
            if length > 4 * host.MAX_TEXT:
                self.fault = BROKE_PROTOCOL
            elif len(self._unparsed) < end:
                return
            else:
                self._receive(kind, self._unparsed[host.HEADER.size : end].decode(errors="replace"), now)
                del self._unparsed[:end]

    def _receive(self, kind: bytes, text: str, now: float) -> None:
        if kind in (host.READY, host.PARTIAL, host.DONE, host.FINAL):
            self.replies.append(Reply(kind, text[: host.MAX_TEXT], now))
        elif kind == host.NOT_TEXT:
            self.fault = Fault("not_text", "gave a result that is not a string", _name(text))
        elif kind == host.ERROR:
            self.fault = _exception(text)
        else:
            self.fault = BROKE_PROTOCOL


def _exception(text: str) -> Fault:
    try:
        kind, family, place, trace = map(str, json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return BROKE_PROTOCOL
    summary = _name(kind) + (f" at {_name(place)}" if place else "")
    if kind.endswith("MemoryError"):
        return Fault("memory", "ran out of memory", summary, trace)
    # After test audio only a name from our own list is public, which is too few to spell anything out with.
    cause: Cause = next(
        (each for each in get_args(Cause) if each.endswith("Error") and each in family.split()), "exception"
    )
    return Fault(cause, "raised an exception", summary, trace)


def _name(text: str) -> str:
    return re.sub(r"[^\w ./-]", "?", text[-100:], flags=re.ASCII)
