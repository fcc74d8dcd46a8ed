"""What the checks behind `rank`'s holds have seen in one run, as sentences for its owner and for the organizer."""

from typing import NamedTuple

from ..documents import Guessing, Listening, Metrics
from ..measures.listening import LEAST_GAIN


class Check(NamedTuple):
    title: str
    is_suspect: bool
    seen: str


def of_listening(found: Listening) -> str:
    gain = found["mismatched_cer"] - found["cer"]
    start = "It does hardly better than it would without listening" if found["is_suspect"] else "It gains by listening"
    return (
        f"{start}: its CER is {found['cer']:.1f}, and {found['mismatched_cer']:.1f} when its transcripts are given to "
        f"other utterances. That is a gain of {gain:z.1f} points, and {LEAST_GAIN} are needed"
    )


def of_guessing(found: Guessing) -> str:
    start = "Its fastest first words look guessed" if found["is_suspect"] else "Its first words do not look guessed"
    return (
        f"{start}: on the fastest {found['fastest']} of {found['utterances']} utterances, {found['heard']} start as "
        f"the reference does, and {found['by_chance']:.1f} would by chance"
    )


def checks_of(document: Metrics) -> list[Check]:
    """A check that had too few utterances is left out. Guessing gains nothing in word latency."""
    checks = []
    if listening := document["listening"]:
        checks.append(Check("Listening", listening["is_suspect"], of_listening(listening)))
    if (guessing := document["guessing"]) and document["settings"].get("latency") != "words":
        checks.append(Check("First words", guessing["is_suspect"], of_guessing(guessing)))
    return checks
