"""Pass 2: chunk k is sent at start + k × 100 ms, and the end of input one step after the last chunk."""

import time

from . import host, preparation
from .clips import Clip
from .failures import Fault
from .journal import Journal, Json
from .process import BROKE_PROTOCOL, ModelProcess, Reply
from .runner import Runner, hung

STEP_S = 0.1
MAX_PARTIALS = 2000
MAX_PARTIAL_CHARACTERS = 500_000


class Partials:
    """One utterance's partials. Past a cap only changes of the first word are kept, so latency stays exact."""

    def __init__(self) -> None:
        self.kept: list[Reply] = []
        self.thinned = False
        self._characters = 0

    def add(self, partial: Reply) -> None:
        if self.fullness >= 1:
            self.thinned = True
            first_word = partial.text.split(maxsplit=1)[:1]
            if first_word == self.kept[-1].text.split(maxsplit=1)[:1]:
                return
            partial = partial._replace(text="".join(first_word))
        self.kept.append(partial)
        self._characters += len(partial.text)

    @property
    def fullness(self) -> float:
        return max(len(self.kept) / MAX_PARTIALS, self._characters / MAX_PARTIAL_CHARACTERS)


def run(runner: Runner, journal: Journal, clips: list[Clip]) -> None:
    streamed = [clip for clip in clips if clip.streamed]
    pending = [clip for clip in streamed if not journal.has("pass2", clip)]
    runner.progress.begin("pass2", len(streamed) - len(pending), len(streamed))
    for split in dict.fromkeys(clip.split for clip in pending):
        with runner.stage("pass2"):
            model = preparation.load(runner)
            preparation.warm_up(runner, model)
            for clip in pending:
                if clip.split == split:
                    record = stream(runner, model, clip)
                    if record is None:
                        raise runner.fail(model, "The model", f"in Pass 2 of {split}", clip)
                    journal.add("pass2", clip, record)
                    runner.progress.advance()


def stream(runner: Runner, model: ModelProcess, clip: Clip) -> Json | None:
    """One utterance's record. None means that the model's `fault` is set."""
    pcm, patience = clip.pcm(), runner.job.patience(clip.seconds)
    sends = [(host.CHUNK, pcm[at : at + host.CHUNK_BYTES]) for at in range(0, len(pcm), host.CHUNK_BYTES)]
    sends.append((host.END, b""))
    model.send(host.RESET)
    if not runner.expect(model, host.READY, patience):
        return None
    model.replies.clear()  # Whatever came before the audio is no result of it.
    runner.log.heard_test_audio = True
    partials, sent, start = Partials(), 0, time.monotonic()
    end_of_input = start + (len(sends) - 1) * STEP_S
    while True:
        while model.replies:
            reply = model.replies.popleft()
            if reply.kind == host.FINAL and sent == len(sends):
                return _record(clip, partials, reply, start, end_of_input)
            if reply.kind != host.PARTIAL:
                model.fault = BROKE_PROTOCOL
                return None
            partials.add(reply)
            if partials.fullness > 2:
                model.fault = Fault(f"flooded the callback, with over {2 * MAX_PARTIALS:,} partials or too much text,")
                return None
        if model.fault:
            return None
        due = start + sent * STEP_S if sent < len(sends) else end_of_input + patience
        if time.monotonic() < due:
            runner.wait(due)
        elif sent < len(sends):
            model.send(*sends[sent])
            sent += 1
        else:
            model.fault = hung(patience)


def _record(clip: Clip, partials: Partials, final: Reply, start: float, end_of_input: float) -> Json:
    events = [{"event": "partial_callback", "time": each.time, "text": each.text} for each in partials.kept]
    timing = {
        "audio_send_start_time": start,
        "audio_end_oracle_time": start + clip.seconds,
        "input_finished_time": end_of_input,
        "final_visible_time": final.time,
        **({"first_partial_time": partials.kept[0].time} if partials.kept else {}),
    }
    record = {"events": [*events, {"event": "final_visible", "time": final.time, "text": final.text}], "timing": timing}
    return {**record, "thinned": True} if partials.thinned else record
