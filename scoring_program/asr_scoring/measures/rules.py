"""The rejection rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from .accuracy import lower_ascii
from .first_words import counted_words
from .latency import Latency, Stream
from .settings import Settings


@dataclass(frozen=True)
class Streamed:
    """A row of the streaming manifest and what both passes made of it. Texts are normalized; None is absent."""

    id: str
    speech_start: float
    reference: str
    pass1: str | None
    pass2: str | None
    stream: Stream | None
    latency: Latency | None

    @property
    def consistent(self) -> bool:
        return self.pass1 is not None and self.pass1 == self.pass2


@dataclass(frozen=True)
class Outcome:
    """`value` is `count` ÷ `of` in percent, or for max_cer the CER. `threshold` is the worst value that passes."""

    rule: str
    count: int
    of: int
    value: float
    threshold: float
    passed: bool
    message: str


def apply(settings: Settings, split: str, streamed: Sequence[Streamed]) -> list[Outcome]:
    """The outcome of each streaming rule that is on and applies to this split."""
    rules, outcomes = settings.rules, []
    if not rules.exempts(split):
        if rules.unstable_first_word is not False:
            outcomes.append(_unstable_first_word(streamed, Fraction(rules.unstable_first_word), settings.normalizer))
        if rules.early_first_word is not False:
            outcomes.append(_early_first_word(streamed, Fraction(rules.early_first_word)))
    if rules.inconsistent_passes:
        outcomes.append(_inconsistent_passes(streamed))
    return [outcome for outcome in outcomes if outcome]


def max_cer(cer: float, utterances: int, most: float) -> Outcome:
    message = f"The CER is {cer:.2f}%; a system can win only with {most:g}% or less."
    return Outcome("max_cer", utterances, utterances, cer, most, round(cer, 10) <= most, message)


def _unstable_first_word(streamed: Sequence[Streamed], least: Fraction, normalizer: str) -> Outcome | None:
    texts = [(counted_words(row.pass2 or "", normalizer), lower_ascii(row.reference).split()) for row in streamed]
    matches = [heard[0].startswith(said[0]) or said[0].startswith(heard[0]) for heard, said in texts if heard and said]
    if not matches:
        return None
    count, of = sum(matches), len(matches)
    message = (
        f"The final's first word matches the reference's on {count} of {of} streaming utterances; "
        f"at least {float(least):.1%} must. Do not hold on to a guessed first word."
    )
    return Outcome("unstable_first_word", count, of, 100 * count / of, float(100 * least), count >= least * of, message)


def _early_first_word(streamed: Sequence[Streamed], most: Fraction) -> Outcome:
    # To the microsecond, so that rounding in a sum of times cannot make a word at the onset early.
    count = sum(round(row.latency.ttft_stable, 6) < 0 for row in streamed if row.latency)
    of = len(streamed)
    message = (
        f"The first word was settled before speech began on {count} of {of} streaming utterances; "
        f"at most {float(most):.1%} may be. Send blank partials until speech is heard."
    )
    return Outcome("early_first_word", count, of, 100 * count / of, float(100 * most), count <= most * of, message)


def _inconsistent_passes(streamed: Sequence[Streamed]) -> Outcome:
    count, of = sum(not row.consistent for row in streamed), len(streamed)
    message = (
        f"Pass 1 and Pass 2 differ, or one is absent, on {count} of {of} streaming utterances; none may. "
        "Clear all state in reset(), and use neither randomness nor the clock."
    )
    return Outcome("inconsistent_passes", count, of, 100 * count / of, 0.0, count == 0, message)
