"""One utterance in real time: chunk k is sent at start + k × 100 ms, and the end of input one step after the last."""

import time
from typing import NamedTuple

from ..clips import Clip
from ..failures import Fault
from ..journal import Entry
from ..machine.disturbance import STALLED, StallWatch
from ..sandbox.process import BROKE_PROTOCOL, ModelProcess, Reply
from ..untrusted import host
from .supervisor import Supervisor, hung

STEP_S = 0.1
MAX_PARTIALS = 2000
MAX_PARTIAL_CHARACTERS = 500_000
FLOODED = Fault(
    "flooded", f"flooded the callback with over {2 * MAX_PARTIALS:,} partials, or too much text, for one utterance"
)
_OPENING_WORDS = 8  # Scoring passes over fillers, so the first word that counts may not be the very first.
_LONGEST_WAIT_S = 0.02  # A stall within one wait cannot be seen, so waits are short.


class Partials:
    """One utterance's partials. Past a cap only changes of the opening words are kept, so latency stays exact."""

    def __init__(self) -> None:
        self.kept: list[Reply] = []
        self.thinned = False
        self._characters = 0

    def add(self, partial: Reply) -> None:
        if self.fullness >= 1:
            self.thinned = True
            opening = partial.text.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS]
            # Near the limit only the very first word is watched, so that changes further on cannot fail the run.
            watched = _OPENING_WORDS if self.fullness < 1.5 else 1
            if opening[:watched] == self.kept[-1].text.split(maxsplit=watched)[:watched]:
                return
            partial = partial._replace(text=" ".join(opening))
        self.kept.append(partial)
        self._characters += len(partial.text)

    @property
    def fullness(self) -> float:
        return max(len(self.kept) / MAX_PARTIALS, self._characters / MAX_PARTIAL_CHARACTERS)


class Take(NamedTuple):
    record: Entry | None  # None if the model's `fault` is set.
    disturbance: str  # Empty if nothing but the model decided the times.


def take(supervisor: Supervisor, model: ModelProcess, clip: Clip) -> Take:
    pcm, timeout_s = clip.pcm(), supervisor.job.timeout_s(clip.seconds)
    model.send(host.RESET)
    if not supervisor.expect(model, host.READY, timeout_s):
        return Take(None, "")
    load_report(supervisor, model, timeout_s)  # What happened before the audio does not matter.
    stalls = StallWatch(supervisor.share)
    record = _stream(supervisor, model, clip, pcm, stalls)
    if record is None and model.fault != hung(timeout_s):
        return Take(None, "")  # A busy machine can make a model late, but does not excuse a crash.
    return Take(record, STALLED if stalls.stalled() else load_report(supervisor, model, timeout_s))


def load_report(supervisor: Supervisor, model: ModelProcess, timeout_s: float) -> str:
    model.ask_about_load()
    until = time.monotonic() + timeout_s
    while model.load_report is None and model.exit_code is None and time.monotonic() < until:
        supervisor.wait(until)
        model.replies.clear()  # What comes between utterances is a result of neither.
    return model.load_report or ""


def frames_of(pcm: bytes) -> list[tuple[bytes, bytes]]:
    chunks = [(host.CHUNK, pcm[at : at + host.CHUNK_BYTES]) for at in range(0, len(pcm), host.CHUNK_BYTES)]
    return [*chunks, (host.END, b"")]


def _stream(supervisor: Supervisor, model: ModelProcess, clip: Clip, pcm: bytes, stalls: StallWatch) -> Entry | None:
    timeout_s = supervisor.job.timeout_s(clip.seconds)
    sends = frames_of(pcm)
    chunk_ends: list[float] = []
    model.replies.clear()
    partials, sent, start = Partials(), 0, time.monotonic()
    end_of_input = start + (len(sends) - 1) * STEP_S
    while True:
        while model.replies:
            reply = model.replies.popleft()
            if reply.kind == host.FINAL and sent == len(sends) == len(chunk_ends) + 1:
                return record_of(clip, partials, reply, start, chunk_ends)
            if reply.kind == host.DONE and len(chunk_ends) < min(sent, len(sends) - 1):
                chunk_ends.append(reply.time)
                continue
            if reply.kind != host.PARTIAL:
                model.fault = BROKE_PROTOCOL
                return None
            partials.add(reply._replace(chunks_done=len(chunk_ends)))
            if partials.fullness > 2:
                model.fault = FLOODED
                return None
        if model.fault:
            return None
        due = start + sent * STEP_S if sent < len(sends) else end_of_input + timeout_s
        if (now := time.monotonic()) < due:
            stalls.time_a_wait(supervisor.wait, until=min(due, now + _LONGEST_WAIT_S))
        elif sent < len(sends):
            model.send(*sends[sent])
            sent += 1
        else:
            model.fault = hung(timeout_s)


def record_of(clip: Clip, partials: Partials, final: Reply, start: float, chunk_ends: list[float]) -> Entry:
    events = [
        {"event": "partial_callback", "time": each.time, "text": each.text, "chunks_done": each.chunks_done}
        for each in partials.kept
    ]
    timing = {
        "audio_send_start_time": start,
        "audio_end_oracle_time": start + clip.seconds,
        "input_finished_time": start + len(chunk_ends) * STEP_S,
        "chunk_done_times": chunk_ends,
        "final_visible_time": final.time,
        **({"first_partial_time": partials.kept[0].time} if partials.kept else {}),
    }
    record = {"events": [*events, {"event": "final_visible", "time": final.time, "text": final.text}], "timing": timing}
    return {**record, "thinned": True} if partials.thinned else record
