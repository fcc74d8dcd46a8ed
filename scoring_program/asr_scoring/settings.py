"""The settings that decide a score."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo, field_validator, model_validator

from .documents import Metrics
from .errors import first_few
from .kinds import DEFAULT_KIND, KINDS, Averaging, Kind, Rate
from .measures.accuracy import Counts
from .measures.rules import Rules
from .reading import columns
from .reading.manifests import DEFAULT_GROUPS
from .reading.tables import column_name
from .strict import Strict
from .text.language import ENGLISH, language_of, standard_tag
from .text.normalizer import Normalizer
from .text.normalizers import NORMALIZER_NAMES, get_normalizer

# A group's label is published, so it must not be a text or a name. The others are taken in utterances.csv.
_NOT_GROUPS = {*columns.IDS, *columns.AUDIO, *columns.TEXTS, *columns.SPEAKERS, *Counts._fields, "length"}


def _one_of(choices: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        return name

    return AfterValidator(check)


def _group_columns(written: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(map(column_name, written)))
    if barred := [name for name in names if not name or name in _NOT_GROUPS]:
        raise ValueError(
            f"results cannot be broken down by {first_few(barred)}; name columns such as severity or accent"
        )
    return names


class Settings(Strict):
    """A normalizer, an averaging or a primary rate that is not given follows from the kind and the language."""

    kind: Annotated[str, _one_of(KINDS)] = DEFAULT_KIND.name
    language: Annotated[str, AfterValidator(standard_tag)] | None = None  # None is English, if the references agree.
    normalizer: Annotated[str, _one_of(NORMALIZER_NAMES)] = DEFAULT_KIND.normalizer
    averaging: Averaging = DEFAULT_KIND.averaging
    primary: Rate = DEFAULT_KIND.rates[0]
    groups: Annotated[tuple[str, ...], AfterValidator(_group_columns)] = DEFAULT_GROUPS
    rules: Rules = Rules()

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not (kind := KINDS.get(str(given.get("kind", DEFAULT_KIND.name)))):
            return given
        if given.get("language") is False:  # YAML reads Norwegian's tag, no, as false.
            given = {**given, "language": "no"}
        normalizer = kind.normalizer
        with suppress(ValueError):  # A bad tag is reported as that setting's own error.
            foreign = given.get("language") and language_of(standard_tag(str(given["language"]))) != ENGLISH
            if foreign and get_normalizer(normalizer).english_only:
                normalizer = "basic"
        return {"normalizer": normalizer, "averaging": kind.averaging, "primary": kind.rates[0], **given}

    @field_validator("normalizer")
    @classmethod
    def _suits_the_language(cls, name: str, info: ValidationInfo) -> str:
        tag = info.data.get("language")
        if language_of(tag) != ENGLISH and get_normalizer(name).english_only:
            raise ValueError(f"this normalizer is for English only, and the language is {tag}; use basic")
        return name

    @property
    def text(self) -> Normalizer:
        """The normalizer itself, for this language."""
        return get_normalizer(self.normalizer, language_of(self.language))

    @property
    def traits(self) -> Kind:
        """What this kind of competition does."""
        return KINDS[self.kind].ranked_by(self.primary)

    def for_splits(self, splits: Iterable[str]) -> "Settings":
        """Names no other split, so that an early phase says nothing of a later one's."""
        exempt = tuple(split for split in splits if self.rules.exempts(split))
        return self.model_copy(update={"rules": self.rules.model_copy(update={"exempt_splits": exempt})})


def settings_of(document: Metrics) -> Settings:
    """Those with which a run was scored."""
    return Settings.model_validate(document["settings"])
