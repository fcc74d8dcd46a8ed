"""The model's process, and the frames that it exchanges with the supervisor.

It runs as a script in the submission's own interpreter, so it imports nothing from its package, and nothing
third-party before `model`. The supervisor trusts none of what it sends.
"""

from __future__ import annotations

import importlib
import json
import os
import signal
import struct
import sys
import threading
import traceback
import wave
from collections.abc import Iterator
from typing import Any, NoReturn

SAMPLE_RATE = 16_000
CHUNK_BYTES = 2 * 1600
MAX_TEXT = 20_000  # Characters. A longer text is cut.
USUAL_BATCH_SIZE, MAX_BATCH_SIZE = 8, 256
STREAMING_METHODS = ["set_partial_callback", "reset", "accept_chunk", "input_finished"]

HEADER = struct.Struct("<cI")  # A frame's kind and the length of its payload.
RESET, CHUNK, END, WHOLE = b"R", b"C", b"E", b"W"  # To the model.
WHOLE_AND_MORE = b"M"  # Each clip of a batch but its last.
READY, PARTIAL, DONE, FINAL, ERROR, NOT_TEXT = b"r", b"p", b"d", b"f", b"x", b"t"  # From it.


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        for descriptor in incoming, outgoing:
            os.set_inheritable(descriptor, False)
        self._incoming, self._outgoing = os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb")
        self._lock = threading.RLock()  # Models call back from threads of their own.
        self.streaming = False

    def frames(self) -> Iterator[tuple[bytes, bytes]]:
        while header := self._incoming.read(HEADER.size):
            kind, length = HEADER.unpack(header)
            yield kind, self._incoming.read(length)

    def send(self, kind: bytes, text: str = "") -> None:
        with self._lock:
            self._outgoing.write(frame(kind, text[:MAX_TEXT].encode("utf-8", "replace")))
            self._outgoing.flush()

    def send_text(self, kind: bytes, text: object) -> None:
        if text is None or isinstance(text, str):
            self.send(kind, text or "")
        else:
            self.send(NOT_TEXT, type(text).__name__)

    def callback(self, text: object) -> None:
        if self.streaming:
            self.send_text(PARTIAL, text)


def serve_streaming(model: Any, channel: Channel) -> None:
    import numpy

    def accept(pcm: bytes) -> None:
        model.accept_chunk(numpy.frombuffer(pcm, "<i2").astype(numpy.float32) / numpy.float32(32768))

    model.set_partial_callback(channel.callback)
    channel.send(READY)
    for kind, pcm in channel.frames():
        if kind == RESET:
            model.reset()
            channel.streaming = True
            channel.send(READY)
        elif kind == CHUNK:
            accept(pcm)
            channel.send(DONE)
        else:
            if kind == WHOLE:
                model.reset()
                for start in range(0, len(pcm), CHUNK_BYTES):
                    accept(pcm[start : start + CHUNK_BYTES])
            final = model.input_finished()
            channel.streaming = False
            channel.send_text(FINAL, final)


def serve_batch(model: Any, channel: Channel, folder: str) -> None:
    size = getattr(model, "batch_size", USUAL_BATCH_SIZE) if hasattr(model, "predict_batch") else 1
    if not isinstance(size, int) or not 1 <= size <= MAX_BATCH_SIZE:
        raise BadBatchSize(f"batch_size is {size!r}. It must be a whole number from 1 to {MAX_BATCH_SIZE}.")
    channel.send(READY, str(size))
    paths: list[str] = []
    for number, (kind, pcm) in enumerate(channel.frames()):
        paths.append(os.path.join(folder, f"utterance-{os.getpid()}-{number}.wav"))
        with wave.open(paths[-1], "wb") as audio:
            audio.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            audio.writeframes(pcm)
        if kind == WHOLE:
            texts = transcribe(model, paths)
            for path in filter(os.path.exists, paths):
                os.remove(path)
            for text in texts:
                channel.send_text(FINAL, text)
            paths = []


def transcribe(model: Any, paths: list[str]) -> list[object]:
    if not hasattr(model, "predict_batch"):
        return [model.predict(path) for path in paths]
    texts = model.predict_batch(list(paths))
    if not isinstance(texts, (list, tuple)) or len(texts) != len(paths):
        raise BadBatchResult(f"predict_batch was given {len(paths)} paths, and must return a list of as many texts.")
    return list(texts)


def load(streams: bool) -> Any:
    module = importlib.import_module("model")
    if not hasattr(module, "Model"):
        raise MissingClassModel("model.py must define a class named Model.")
    model = module.Model()
    predict = "predict_batch" if hasattr(model, "predict_batch") else "predict"
    if missing := [name for name in (STREAMING_METHODS if streams else [predict]) if not hasattr(model, name)]:
        advice = ""
        if streams and hasattr(model, predict):
            advice = f" It has {predict}(), so it looks like a Track 1 model. Add --competition track1."
        elif not streams and hasattr(model, "accept_chunk"):
            advice = " It has accept_chunk(), so it looks like a Track 2 model. Add --competition track2."
        raise MissingMethod(f"Model lacks {', '.join(missing)}.{advice}")
    return model


class MissingClassModel(Exception):
    """Named for the public results page, which shows only an exception's type."""


class MissingMethod(Exception):
    """Likewise."""


class BadBatchSize(Exception):
    """Likewise."""


class BadBatchResult(Exception):
    """Likewise."""


def report(error: BaseException, channel: Channel, folder: str) -> NoReturn:
    frames = traceback.extract_tb(error.__traceback__)
    places = [(each.filename, each.lineno) for each in frames]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [f"{os.path.relpath(path, folder)} line {line}" for path, line in places if path.startswith(folder + os.sep)]
    described = traceback.format_exception(type(error), error, error.__traceback__)
    ours = (f'  File "{__file__}"', f'  File "{importlib.__file__}"', '  File "<frozen')
    text = "".join(part for part in described if not part.startswith(ours))
    text = text.replace(folder + os.sep, "")  # The run's copy of the submission is gone by the time anyone reads this.
    built_in = [each.__name__ for each in type(error).__mro__ if each.__module__ == "builtins"]
    facts = [type(error).__name__, " ".join(built_in), own[-1] if own else "", text[-3000:]]
    channel.send(ERROR, json.dumps(facts, ensure_ascii=False))
    os._exit(1)


def restart_calls_when_a_child_ends() -> None:
    """Python's signal handlers interrupt system calls, and the sandbox makes some calls wait that otherwise never do.

    So a handler for SIGCHLD, such as that of torch's DataLoader, would make them fail now and then.
    """
    set_handler = signal.signal

    def set_restarting_handler(number: Any, handler: Any) -> Any:
        previous = set_handler(number, handler)
        if number == signal.SIGCHLD:
            signal.siginterrupt(number, False)
        return previous

    signal.signal = set_restarting_handler  # type: ignore[assignment]


def main() -> None:
    mode, incoming, outgoing = sys.argv[1:]
    channel, folder, scratch = Channel(int(incoming), int(outgoing)), os.getcwd(), os.environ["TMPDIR"]
    sys.argv[:] = [os.path.join(folder, "model.py")]
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != os.path.dirname(__file__))]
    restart_calls_when_a_child_ends()
    own_id = os.getpid()
    try:
        if mode == "streaming":
            serve_streaming(load(streams=True), channel)
        else:
            serve_batch(load(streams=False), channel, scratch)
    except BaseException as error:
        if os.getpid() != own_id:  # A child that the model has forked is ending, and the model goes on.
            raise
        report(error, channel, folder)


if __name__ == "__main__":
    main()
