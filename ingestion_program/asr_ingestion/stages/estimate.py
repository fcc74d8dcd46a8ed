"""A quick run's stand-in for the clock. It sends each chunk as soon as the last is done, and times each call.

From those times it works out the real schedule: a call begins when its chunk is due, or when the call before it ends,
whichever is later. That holds only for a model that works within its calls, so each model is first tried for that.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from ..clips import Clip
from ..journal import Entry
from ..sandbox.process import BROKE_PROTOCOL, ModelProcess, Reply
from ..untrusted import host
from . import clock
from .supervisor import Supervisor, hung

# In these pauses a model that is tried can show that it works between calls.
_PAUSE_S, _LAST_PAUSE_S, _LONGEST_PAUSE_S = 0.015, 0.2, 1.0
_NOISE_S, _NOISE_SHARE = 0.025, 0.25


class CannotBeTimed(Exception):
    """Its argument is what the model was seen to do."""


class Call(NamedTuple):
    """Times count from the call's start."""

    partials: list[Reply]
    end: Reply  # DONE, or for the last call FINAL.
    is_followed_by_partials: bool = False


def take(supervisor: Supervisor, model: ModelProcess, clip: Clip) -> clock.Take:
    timeout_s = supervisor.job.timeout_s(clip.seconds)
    clock.load_report(supervisor, model, timeout_s)
    if not (calls := _calls(supervisor, model, clip)):
        return clock.Take(None, "")
    record = _on_the_real_schedule(model, clip, calls)
    return clock.Take(record, clock.load_report(supervisor, model, timeout_s) if record else "")


def require_work_within_calls(supervisor: Supervisor, model: ModelProcess) -> None:
    """Such a model does the same with the public clip whether or not there are pauses between its calls."""
    for is_confirmed in False, True:  # One slow call could be the machine's doing.
        rushed = _calls(supervisor, model, supervisor.public_clip) or []
        # A call that only waits for earlier work is over at once if that work has been given the time.
        slowest = max(range(len(rushed)), key=lambda number: rushed[number].end.time, default=0)
        head_starts = {
            number: min(rushed[number].end.time, _LONGEST_PAUSE_S) for number in (slowest, len(rushed) - 1) if rushed
        }
        pauses = [_PAUSE_S + head_starts.get(number, 0) for number in range(len(rushed))]
        paced = rushed and _calls(
            supervisor, model, supervisor.public_clip, [*pauses[1:-1], pauses[-1] + _LAST_PAUSE_S]
        )
        if not paced:
            raise supervisor.fail(model, "The model", "on the public clip")
        if any(call.is_followed_by_partials for call in paced):
            raise CannotBeTimed("it sends partials between calls, from work in the background")
        if _texts(paced) != _texts(rushed):
            raise CannotBeTimed(
                "its partials differ when the same clip comes faster. It works in the background, goes by the clock, "
                "or keeps some state through reset()"
            )
        if not any(_is_far_shorter(paced[n].end.time, rushed[n].end.time, pause) for n, pause in head_starts.items()):
            return
        if is_confirmed:
            raise CannotBeTimed("some of its calls wait for work that goes on in the background")


def _is_far_shorter(paced_s: float, rushed_s: float, head_start_s: float) -> bool:
    return rushed_s - paced_s > max(_NOISE_S, _NOISE_SHARE * rushed_s, 0.6 * head_start_s)


def _texts(calls: list[Call]) -> list[list[str]]:
    return [[partial.text for partial in call.partials] for call in calls]


def _calls(supervisor: Supervisor, model: ModelProcess, clip: Clip, pauses: Sequence[float] = ()) -> list[Call] | None:
    """`pauses` has the seconds to wait after each chunk. None means that the model's `fault` is set."""
    timeout_s, sends = supervisor.job.timeout_s(clip.seconds), clock.frames_of(clip.pcm())
    model.send(host.RESET)
    if not supervisor.expect(model, host.READY, timeout_s):
        return None
    calls, give_up = [], time.monotonic() + clip.seconds + timeout_s + sum(pauses)
    for number, (kind, payload) in enumerate(sends):
        started, ending = time.monotonic(), host.FINAL if kind == host.END else host.DONE
        model.send(kind, payload)
        replies: list[Reply] = []
        while not replies or replies[-1].kind == host.PARTIAL:
            if model.replies:
                reply = model.replies.popleft()
                replies.append(reply._replace(time=reply.time - started))
            elif model.fault or time.monotonic() > give_up:
                model.fault = model.fault or hung(timeout_s)
                return None
            else:
                supervisor.wait(give_up)
        if replies[-1].kind != ending:
            model.fault = BROKE_PROTOCOL
            return None
        if pauses and kind != host.END:
            until = time.monotonic() + pauses[number]
            while time.monotonic() < until:
                supervisor.wait(until)
        calls.append(Call(replies[:-1], replies[-1], is_followed_by_partials=bool(model.replies)))
    return calls


def _on_the_real_schedule(model: ModelProcess, clip: Clip, calls: list[Call]) -> Entry | None:
    partials, ends = clock.Partials(), [0.0]
    for number, call in enumerate(calls):
        start = max(number * clock.STEP_S, ends[-1])
        for partial in call.partials:
            partials.add(partial._replace(time=start + partial.time, chunks_done=number))
        ends.append(start + call.end.time)
    if partials.fullness > 2:
        model.fault = clock.FLOODED
        return None
    final = calls[-1].end._replace(time=ends[-1])
    return {**clock.record_of(clip, partials, final, 0.0, ends[1:-1]), "estimate": True}
