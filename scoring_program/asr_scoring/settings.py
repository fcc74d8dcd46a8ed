"""The settings that decide a score."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, model_validator

from .kinds import DEFAULT_KIND, KINDS, Averaging, Kind
from .measures.rules import Rules
from .strict import Strict
from .text.normalizers import NORMALIZERS


def _one_of(choices: Mapping[str, object]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        return name

    return AfterValidator(check)


class Settings(Strict):
    """A normalizer or an averaging that is not given is that of the kind."""

    kind: Annotated[str, _one_of(KINDS)] = DEFAULT_KIND.name
    normalizer: Annotated[str, _one_of(NORMALIZERS)] = DEFAULT_KIND.normalizer
    averaging: Averaging = DEFAULT_KIND.averaging
    rules: Rules = Rules()

    @model_validator(mode="before")
    @classmethod
    def _with_the_kinds_defaults(cls, given: Any) -> Any:
        if isinstance(given, dict) and (kind := KINDS.get(str(given.get("kind")))):
            return {"normalizer": kind.normalizer, "averaging": kind.averaging, **given}
        return given

    @property
    def traits(self) -> Kind:
        """What this kind of competition does."""
        return KINDS[self.kind]

    def for_splits(self, splits: Iterable[str]) -> "Settings":
        """Names no other split, so that an early phase says nothing of a later one's."""
        exempt = tuple(split for split in splits if self.rules.exempts(split))
        return self.model_copy(update={"rules": self.rules.model_copy(update={"exempt_splits": exempt})})
