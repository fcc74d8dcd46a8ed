"""What is printed during a run: the submission's own output, and our progress."""

import json
import time
from pathlib import Path

LOG = "submission.log"
MAX_LOG_BYTES = 2**20
TAIL_BYTES = 4000


def printable(data: bytes) -> str:
    """ASCII only: one broken character loses the rest of a Codabench log."""
    return data.decode("ascii", "backslashreplace")


class Log:
    """The submission's output: its start and its end. On Codabench, only until it has been sent test audio."""

    def __init__(self, path: Path, hosted: bool) -> None:
        self._file = path.open("ab", buffering=0)
        self._room = MAX_LOG_BYTES
        self._tail = b""
        self.hosted = hosted
        self.heard_test_audio = False

    @property
    def sealed(self) -> bool:
        return self.hosted and self.heard_test_audio

    def write(self, data: bytes) -> None:
        if self.sealed:
            return
        room, self._room = max(self._room, 0), self._room - len(data)
        self._keep(data[:room])
        self._tail = (self._tail + data[room:])[-TAIL_BYTES:]

    def close(self) -> None:
        if self._tail:
            self._keep(f"\n[The log passed {MAX_LOG_BYTES // 2**20} MB. Its end follows.]\n".encode() + self._tail)
        self._file.close()

    def _keep(self, data: bytes) -> None:
        if data:
            self._file.write(data)
            if self.hosted:
                print(printable(data), end="", flush=True)


class Progress:
    """Stages, counts and our own messages: lines of JSON for `asr-challenge run`, or plain lines on Codabench.

    There it ends where the log does. A model sets the pace, and so could spell out what it hears in our counts.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._due = 0.0
        self.stage, self.done, self.total = "submission", 0, 0

    def begin(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.stage, self.done, self.total = stage, done, total
        self._show()

    def advance(self) -> None:
        self.done += 1
        if self.done == self.total or time.monotonic() > self._due:
            self._show()

    def __str__(self) -> str:
        return f"{self.stage}, after {self.done:,} of {self.total:,} utterances" if self.total else self.stage

    def say(self, message: str) -> None:
        self._print({"say": message}, message)

    def _show(self) -> None:
        self._due = time.monotonic() + 0.2
        self._print({"stage": self.stage, "done": self.done, "total": self.total}, f"Stage: {self}")

    def _print(self, state: dict[str, object], line: str) -> None:
        try:
            if not self._log.sealed:
                print(line if self._log.hosted else json.dumps(state), flush=True)
        except BrokenPipeError:  # The command that started this run has been killed.
            raise KeyboardInterrupt from None
