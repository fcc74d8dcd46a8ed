"""A quick run's stand-in for the clock. It sends each chunk as soon as the last is done, and times each call.

From those times it works out the real schedule: a call begins when its chunk is due, or when the call before it ends,
whichever is later. That holds only for a model that works within its calls, so each model is first tried for that.
"""

import time
from typing import NamedTuple

from ..clips import Clip
from ..journal import Entry
from ..sandbox.process import BROKE_PROTOCOL, ModelProcess, Reply
from ..untrusted import host
from . import clock
from .supervisor import Supervisor, hung

_PAUSE_S, _LAST_PAUSE_S = 0.015, 0.2  # In which a model that is tried can show that it works between calls.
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
        paced = _calls(supervisor, model, supervisor.public_clip, pauses=True)
        rushed = paced and _calls(supervisor, model, supervisor.public_clip)
        if not paced or not rushed:
            raise supervisor.fail(model, "The model", "on the public clip")
        if any(call.is_followed_by_partials for call in paced):
            raise CannotBeTimed("it sends partials between calls, from work in the background")
        if _texts(paced) != _texts(rushed):
            raise CannotBeTimed(
                "its partials differ when the same clip comes faster. It works in the background, goes by the clock, "
                "or keeps some state through reset()"
            )
        if rushed[-1].end.time - paced[-1].end.time < max(_NOISE_S, _NOISE_SHARE * paced[-1].end.time):
            return
        if is_confirmed:
            raise CannotBeTimed("input_finished() waits for work that goes on in the background")


def _texts(calls: list[Call]) -> list[list[str]]:
    return [[partial.text for partial in call.partials] for call in calls]


def _calls(supervisor: Supervisor, model: ModelProcess, clip: Clip, pauses: bool = False) -> list[Call] | None:
    """None means that the model's `fault` is set."""
    timeout_s, sends = supervisor.job.timeout_s(clip.seconds), clock.frames_of(clip.pcm())
    model.send(host.RESET)
    if not supervisor.expect(model, host.READY, timeout_s):
        return None
    calls, give_up = [], time.monotonic() + clip.seconds + timeout_s
    for number, (kind, payload) in enumerate(sends, 1):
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
            until = time.monotonic() + (_LAST_PAUSE_S if number == len(sends) - 1 else _PAUSE_S)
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
