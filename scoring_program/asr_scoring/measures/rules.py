"""The rejection rules. A rule is a setting in `Rules`, a function that checks it, and a row of RULES."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from ..documents import Guessing, RuleOutcome
from ..reading.partials import Stream
from ..strict import Strict
from ..text.first_words import counted_words
from ..text.normalizer import Normalizer, lower_ascii
from .guessing import FirstWord, guessing
from .latency import Latency
from .words import Words


def _share(value: object) -> str | bool:
    """Kept as an exact fraction, so that exactly 1/3 and exactly 5% pass."""
    if value is False:
        return False
    try:
        share = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        share = Fraction(-1)
    if not 0 <= share <= 1:
        raise ValueError("give a share from 0 to 1, such as 0.05 or 1/3, or false to switch the rule off")
    return str(share)


def _percentage(value: object) -> float | bool:
    if value is False or value is None:
        return False
    # A value below 1 is far more likely to be a share, such as 0.6 for 60%, and would reject every system.
    if isinstance(value, bool) or not isinstance(value, int | float) or not 1 <= value < math.inf:
        raise ValueError("give a CER in percent, such as 60, or false to switch the rule off")
    return float(value)


Percentage = Annotated[Literal[False] | float, BeforeValidator(_percentage)]
Threshold = Annotated[str | Literal[False], BeforeValidator(_share)]


class Rules(Strict):
    unstable_first_word: Threshold = "1/3"
    early_first_word: Threshold = "1/20"
    inconsistent_passes: bool = True
    exempt_splits: tuple[str, ...] = ("test2",)  # From the two first-word rules.
    max_cer: Percentage = False

    def exempts(self, split: str) -> bool:
        return split.lower() in map(str.lower, self.exempt_splits)

    def switched_on(self, streaming: bool) -> list[tuple["Rule", Any]]:
        """Each rule with its setting. Without `streaming`, only those that need no Pass 2."""
        settings = [(rule, getattr(self, rule.name)) for rule in RULES if streaming or not rule.needs_streaming]
        return [(rule, setting) for rule, setting in settings if setting is not False]


@dataclass(frozen=True)
class Streamed:
    """A row of the streaming manifest and what both passes made of it. Texts are normalized; None is absent."""

    id: str
    speaker: str
    speech_start: float | None
    reference: str
    pass1: str | None
    pass2: str | None = None
    stream: Stream | None = None
    latency: Latency | None = None
    words: Words | None = None
    first_word: FirstWord | None = None

    @property
    def consistent(self) -> bool:
        return self.pass1 is not None and self.pass1 == self.pass2


def guessing_in(streamed: Sequence[Streamed]) -> Guessing | None:
    later = [delay is not None for row in streamed if row.words for delay in row.words.delays[1:]]
    return guessing([row.first_word for row in streamed if row.first_word], fmean(later or [0]))


@dataclass(frozen=True)
class Evidence:
    """What the rules may look at, for one split."""

    split: str
    utterances: int
    cer: float | None  # That of the whole run. Only one of its splits has it.
    streamed: Sequence[Streamed]
    normalizer: Normalizer


class Finding(NamedTuple):
    value: Fraction  # In percent, as is the threshold.
    threshold: Fraction
    counted: int | None
    of: int
    message: str
    offenders: Sequence[str] = ()  # The ids of the utterances that count against the system.


@dataclass(frozen=True)
class Rule:
    name: str  # Also that of its setting.
    check: Callable[[Evidence, Any], Finding | None]  # Given the setting. None if there is nothing to judge.
    bound: Literal["at least", "at most"]
    description: str  # For participants. {} stands for the setting.
    counts: str  # What its figure is a count or a measure of.
    fault: str = ""  # What is wrong with one of its offenders.
    needs_streaming: bool = True
    needs_references: bool = False
    has_exempt_splits: bool = False
    may_be_waived: bool = False


def apply(rules: Rules, evidence: Evidence, exempt: bool = False) -> list[RuleOutcome]:
    """The outcome of each rule that is on and covers this split, or else of each from which it is `exempt`."""
    return [
        RuleOutcome(
            rule=rule.name,
            count=found.counted,
            of=found.of,
            value=float(found.value),
            bound=rule.bound,
            threshold=float(found.threshold),
            passed=found.value >= found.threshold if rule.bound == "at least" else found.value <= found.threshold,
            message=found.message,
        )
        for rule, found in _findings(rules, evidence, exempt)
    ]


def offenders(rules: Rules, evidence: Evidence) -> dict[str, set[str]]:
    """For the private report: each rule's, whether or not they are enough to break it."""
    return {rule.name: set(found.offenders) for rule, found in _findings(rules, evidence)}


def _findings(rules: Rules, evidence: Evidence, exempt: bool = False) -> Iterator[tuple[Rule, Finding]]:
    for rule, setting in rules.switched_on(streaming=bool(evidence.streamed)):
        is_exempt = rule.has_exempt_splits and rules.exempts(evidence.split)
        if is_exempt == exempt and (found := rule.check(evidence, setting)):
            yield rule, found


def _unstable_first_word(evidence: Evidence, least: str) -> Finding | None:
    matches = {}
    for row in evidence.streamed:
        heard, said = counted_words(row.pass2 or "", evidence.normalizer), lower_ascii(row.reference).split()
        if heard and said:
            matches[row.id] = heard[0].startswith(said[0]) or said[0].startswith(heard[0])
    if not matches:
        return None
    count, of = sum(matches.values()), len(matches)
    wrong = [id_ for id_, is_right in matches.items() if not is_right]
    advice = "The model mishears them, so make it more accurate, above all at the start of an utterance."
    if (found := guessing_in(evidence.streamed)) and found["is_suspect"]:
        advice = "Do not hold on to a guessed first word."
    message = (
        f"The final's first word matches the reference's on {count} of {of} streaming utterances; "
        f"at least {float(Fraction(least)):.1%} must."
    )
    if count < Fraction(least) * of:
        message += f" {advice}"
    return Finding(Fraction(100 * count, of), 100 * Fraction(least), count, of, message, wrong)


def _early_first_word(evidence: Evidence, most: str) -> Finding | None:
    rows = [row for row in evidence.streamed if row.speech_start is not None]
    # To the microsecond, so that rounding in a sum of times cannot make a word at the onset early.
    early = [row.id for row in rows if row.latency and round(row.latency.ttft_stable or 0, 6) < 0]
    count, of = len(early), len(rows)
    if not of:
        return None
    message = (
        f"The first word was settled before speech began on {count} of {of} streaming utterances; "
        f"at most {float(Fraction(most)):.1%} may be."
    )
    if count > Fraction(most) * of:
        message += " Send blank partials until speech is heard."
    return Finding(Fraction(100 * count, of), 100 * Fraction(most), count, of, message, early)


def _inconsistent_passes(evidence: Evidence, _: bool) -> Finding | None:
    if any(row.stream and row.stream.estimate for row in evidence.streamed):
        return None  # A quick run has only one pass.
    differing = [row.id for row in evidence.streamed if not row.consistent]
    count, of = len(differing), len(evidence.streamed)
    message = (
        f"The batch pass (Pass 1) and the streaming pass (Pass 2) gave different texts, or one gave none, on {count} "
        f"of {of} streaming utterances. They must always agree. Clear all state in reset(), and let neither "
        "randomness nor the time affect the text."
    )
    return Finding(Fraction(100 * count, of), Fraction(0), count, of, message, differing)


def _max_cer(evidence: Evidence, most: float) -> Finding | None:
    if evidence.cer is None:
        return None
    message = f"The CER is {evidence.cer:.2f}%; a system can win only with {most:g}% or less."
    return Finding(Fraction(round(evidence.cer, 10)), Fraction(most), None, evidence.utterances, message)


RULES = (
    Rule(
        "unstable_first_word",
        _unstable_first_word,
        "at least",
        "on at least {} of the streamed utterances, the first word of your final must match that of the reference. "
        "Two words match if one starts with the other.",
        counts="Streamed utterances whose final starts with the right word",
        fault="The first word is wrong",
        needs_references=True,
        has_exempt_splits=True,
    ),
    Rule(
        "early_first_word",
        _early_first_word,
        "at most",
        "do not guess the first word before speech begins. TTFT-stable may be negative on at most {} of the streamed "
        "utterances.",
        counts="Streamed utterances whose first word settled before speech began",
        fault="The first word came before speech",
        has_exempt_splits=True,
    ),
    Rule(
        "inconsistent_passes",
        _inconsistent_passes,
        "at most",
        "each streamed utterance must get the same normalized text in the batch pass and in the streaming pass. The "
        "organizers may waive a mismatch that they judge to be numerical noise, and then say so in the ranking.",
        counts="Streamed utterances whose text differs between the batch pass and the streaming pass",
        fault="The two passes differ",
        may_be_waived=True,
    ),
    Rule(
        "max_cer",
        _max_cer,
        "at most",
        "the CER must be {:g}% or less.",
        counts="The CER",
        needs_streaming=False,
        needs_references=True,
    ),
)
