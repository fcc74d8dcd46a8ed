"""The settings that decide a score."""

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


Threshold = Annotated[str | Literal[False], BeforeValidator(_share)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Rules(Strict):
    unstable_first_word: Threshold = "1/3"
    early_first_word: Threshold = "1/20"
    inconsistent_passes: bool = True


class Settings(Strict):
    kind: Kind = "track2"
    normalizer: Literal["sapc2", "plain"] = "sapc2"
    averaging: Literal["pooled", "mean"] = "pooled"
    rules: Rules = Rules()
