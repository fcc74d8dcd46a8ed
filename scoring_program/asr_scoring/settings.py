"""The settings that decide a score."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict

Kind = Literal["track2", "track1", "transcripts"]

COLUMNS: dict[Kind, tuple[str, ...]] = {
    "track2": ("eligible", "cer", "wer", "latency_ms", "ttft_stable_ms", "ttlt_ms"),
    "track1": ("cer", "wer"),
    "transcripts": ("wer",),
}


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


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Rules(Strict):
    unstable_first_word: Threshold = "1/3"
    early_first_word: Threshold = "1/20"
    inconsistent_passes: bool = True
    exempt_splits: tuple[str, ...] = ("test2",)  # From the two first-word rules.
    max_cer: Percentage = False

    def exempts(self, split: str) -> bool:
        return split.lower() in map(str.lower, self.exempt_splits)


class Settings(Strict):
    kind: Kind = "track2"
    normalizer: Literal["sapc2", "plain"] = "sapc2"
    averaging: Literal["pooled", "mean"] = "pooled"
    rules: Rules = Rules()

    def for_splits(self, splits: Iterable[str]) -> "Settings":
        """Names no other split, so that an early phase says nothing of a later one's."""
        exempt = tuple(split for split in splits if self.rules.exempts(split))
        return self.model_copy(update={"rules": self.rules.model_copy(update={"exempt_splits": exempt})})
