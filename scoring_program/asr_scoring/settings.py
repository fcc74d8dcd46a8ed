"""The settings that decide a score."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from .documents import Metrics
from .errors import first_few
from .kinds import DEFAULT_KIND, KINDS, LATENCIES, Averaging, Kind
from .measures.rules import Rules
from .metrics import METRICS, STREAM_METRICS
from .reading import columns
from .reading.manifests import DEFAULT_GROUPS
from .reading.tables import column_name
from .strict import Strict
from .text.language import ENGLISH, language_of, standard_tag
from .text.normalizer import Choices, Normalizer
from .text.normalizers import NORMALIZER_NAMES, get_normalizer, usual_choices

# A group's label is published, so it must not be a text or a name. The others are taken in utterances.csv.
_NOT_GROUPS = {*columns.IDS, *columns.AUDIO, *columns.TEXTS, *columns.SPEAKERS, "length"}
_NOT_GROUPS |= {name for metric in METRICS.values() for name in (*metric.counts, *metric.columns)}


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


def _norwegian(value: object) -> object:
    """YAML reads its tag, no, as false."""
    return "no" if value is False else value


def _suited_normalizer(usual: str, tag: object) -> str:
    with suppress(ValueError):  # A bad tag is reported as that setting's own error.
        is_foreign = tag not in (None, "") and language_of(standard_tag(str(_norwegian(tag)))) != ENGLISH
        if is_foreign and get_normalizer(usual).english_only:
            return "basic"
    return usual


def _require_suited(name: str | None, info: ValidationInfo) -> str | None:
    tag = info.data.get("language")
    if name and language_of(tag) != ENGLISH and get_normalizer(name).english_only:
        raise ValueError(f"this normalizer is for English only, and the language is {tag}; use basic")
    return name


def _different(names: tuple[str, ...]) -> tuple[str, ...]:
    if len({name.lower() for name in names}) < len(names):
        raise ValueError("a name is given twice")
    return names


Tag = Annotated[str, BeforeValidator(_norwegian), AfterValidator(standard_tag)]
NormalizerName = Annotated[str, _one_of(NORMALIZER_NAMES), AfterValidator(_require_suited)]
MetricName = Annotated[str, _one_of(METRICS)]
Spelling = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)]
SplitName = Annotated[str, BeforeValidator(_norwegian)]


@cache
def _normalizer(
    name: str,
    tag: str | None,
    markup: bool | None,
    caps: bool | None,
    folds: bool | None,
    *replacements: tuple[str, str],
) -> Normalizer:
    switches = zip((markup, caps, folds), usual_choices(name), strict=False)
    markup, caps, folds = (bool(usual if given is None else given) for given, usual in switches)
    return get_normalizer(name, language_of(tag), Choices(markup, caps, folds, replacements))


class SplitSettings(Strict):
    """Where one split differs from the competition's settings."""

    language: Tag | None = None
    normalizer: NormalizerName | None = None
    averaging: Averaging | None = None
    markup: bool | None = None
    cap_errors: bool | None = None
    fold_spellings: bool | None = None
    replacements: dict[Spelling, Spelling] | None = None


class Settings(Strict):
    """A normalizer, an averaging or a primary metric that is not given follows from the kind and the language."""

    kind: Annotated[str, _one_of(KINDS)] = DEFAULT_KIND.name
    language: Tag | None = None  # None is English, if the references agree.
    normalizer: NormalizerName = DEFAULT_KIND.normalizer
    averaging: Averaging = DEFAULT_KIND.averaging
    # For these three, None is the normalizer's usual choice.
    markup: bool | None = None
    cap_errors: bool | None = None
    fold_spellings: bool | None = None
    replacements: dict[Spelling, Spelling] = {}  # noqa: RUF012  pydantic copies a default.
    metrics: Annotated[tuple[MetricName, ...], AfterValidator(_different)] = ()  # Without any, the kind's.
    primary: Annotated[str, _one_of([name for name in METRICS if name not in STREAM_METRICS])] = DEFAULT_KIND.rates[0]
    latency: Annotated[str, _one_of(LATENCIES)] = "sapc2"
    latency_tie_ms: Annotated[float, Field(ge=0, le=1000, strict=True)] = DEFAULT_KIND.tie_ms
    groups: Annotated[tuple[str, ...], AfterValidator(_group_columns)] = DEFAULT_GROUPS
    rules: Rules = Rules()
    split_settings: dict[SplitName, SplitSettings] = {}  # noqa: RUF012
    ranked_on: tuple[str, ...] = ()  # The splits whose mean is the score. Without any, a run's last split.

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not (kind := KINDS.get(str(given.get("kind", DEFAULT_KIND.name)))):
            return given
        listed = given.get("metrics")
        primary = kind.showing(listed if isinstance(listed, list | tuple) else ()).rates[0]
        normalizer = _suited_normalizer(kind.normalizer, given.get("language"))
        return {"normalizer": normalizer, "averaging": kind.averaging, "primary": primary, **given}

    @field_validator("primary")
    @classmethod
    def _is_among_the_metrics(cls, name: str, info: ValidationInfo) -> str:
        if (
            listed := [each for each in info.data.get("metrics", ()) if each not in STREAM_METRICS]
        ) and name not in listed:
            raise ValueError(f"it must be one of `metrics`: {', '.join(listed)}")
        return name

    @model_validator(mode="after")
    def _suit_the_kind(self) -> Self:
        if not self.traits.streams and (self.traits.stream_columns or self.latency != "sapc2"):
            raise ValueError(f"{self.traits.title} streams nothing, so it has no {' or '.join(STREAM_METRICS)}")
        return self

    @model_validator(mode="after")
    def _suit_each_split(self) -> Self:
        for split in _different(tuple(self.split_settings)):
            own = self.of_split(split)
            if language_of(own.language) != ENGLISH and own.text.english_only:
                raise ValueError(f"the normalizer of {split} is for English only, and its language is {own.language}")
        for own in map(self.of_split, ("", *self.split_settings)):
            if own.fold_spellings and own.normalizer != "basic":
                raise ValueError(f"fold_spellings is for the normalizer basic, and this is {own.normalizer}")
            if own.replacements:
                own.text.hypothesis("")  # Making it checks them.
        return self

    @property
    def text(self) -> Normalizer:
        """The normalizer itself, for this language."""
        return _normalizer(
            self.normalizer,
            self.language,
            self.markup,
            self.cap_errors,
            self.fold_spellings,
            *self.replacements.items(),
        )

    @property
    def traits(self) -> Kind:
        """What this kind of competition does."""
        kind = KINDS[self.kind].showing(self.metrics).ranked_by(self.primary)
        return kind.timed_by(LATENCIES[self.latency], self.latency_tie_ms)

    @property
    def metric_columns(self) -> tuple[str, ...]:
        """Those of a manifest that its metrics read."""
        return tuple(dict.fromkeys(column for name in self.traits.rates for column in METRICS[name].columns))

    def of_split(self, split: str) -> "Settings":
        """Those by which one split is scored."""
        own = next((each for name, each in self.split_settings.items() if name.lower() == split.lower()), None)
        if not own:
            return self
        changes = {"normalizer": _suited_normalizer(self.normalizer, own.language), **own.model_dump(exclude_none=True)}
        return self.model_copy(update=changes)

    def ranked_splits(self, splits: Sequence[str]) -> list[str]:
        """Of a run's splits, those that give its score."""
        wanted = {name.lower() for name in self.ranked_on}
        found = [name for name in splits if name.lower() in wanted]
        return found if found and len(found) == len(wanted) else list(splits[-1:])

    def for_splits(self, splits: Sequence[str]) -> "Settings":
        """Names no other split, so that an early phase says nothing of a later one's."""
        exempt = tuple(split for split in splits if self.rules.exempts(split))
        names, ranked = {split.lower() for split in splits}, self.ranked_splits(splits)
        changes = {
            "rules": self.rules.model_copy(update={"exempt_splits": exempt}),
            "split_settings": {name: each for name, each in self.split_settings.items() if name.lower() in names},
            "ranked_on": () if ranked == list(splits[-1:]) else tuple(ranked),
        }
        return self.model_copy(update=changes)


def settings_of(document: Metrics) -> Settings:
    """Those with which a run was scored."""
    return Settings.model_validate(document["settings"])
