"""Codabench's competition.yaml, with our settings under `asr_challenge` and each phase's `splits`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from asr_scoring.interface.messages import InputError, first_few, quoted
from asr_scoring.interface.reading import read_text
from asr_scoring.interface.settings import DEFAULT_KIND, KINDS, Rules, Settings, Strict

from . import assets
from .problems import Problems

KEY = "asr_challenge"
NAME = r"^\w[\w.-]{0,63}$"

Seconds = Annotated[float, Field(gt=0, lt=1e8, strict=True)]
Count = Annotated[int, Field(gt=0, strict=True)]
Text = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, date | int) else value)]
M = TypeVar("M", bound=BaseModel)


def _no_prize_as_none(value: object) -> object:
    """YAML takes `none` for a text, and `no` for false."""
    if isinstance(value, int | float) and value:
        raise ValueError("give the currency too, as in EUR 5,000")
    return None if not value or str(value).strip().lower() == "none" else value


class Options(Settings):
    """Everything under `asr_challenge`. See docs/competition-file.md."""

    time_limit: Seconds | None = None
    # Of audio in the largest split, for `check`. `bundle` puts it in the kit.
    test_hours: Annotated[float, Field(gt=0, lt=1e6)] | None = None
    hang_seconds: Seconds = 60
    load_seconds: Seconds = 1800
    workers: Count | None = None
    memory_mb: Count | None = None
    allow_network: bool = False
    device: Literal["gpu", "cpu"] = "gpu"  # For a kind that may use GPUs.
    data_folder: Annotated[str, Field(pattern=NAME)] | None = None
    torch: Annotated[str, Field(pattern=r"^\d+\.\d+\.\d+$")] = "2.5.0"  # The version in the workers' image.
    worker: Literal["asr-challenge", "codabench"] | None = None  # Without one, ours runs private data.
    max_failed_runs: Count = 10
    public_audio: bool = False

    # For the pages.
    task: str = ""
    organizers: tuple[str, ...] = ()
    contact: str = ""
    dates: dict[str, Text] = Field(default_factory=dict)
    training_data: str = ""
    citation: str = ""
    prize: Annotated[str | None, BeforeValidator(_no_prize_as_none)] = None
    both_tracks: bool = True

    PAGE_TEXTS: ClassVar = ("task", "organizers", "contact", "dates", "training_data", "citation", "prize")

    @property
    def scoring(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.model_fields})

    @property
    def on_gpus(self) -> bool:
        return self.traits.may_use_gpus and self.device == "gpu"

    @property
    def seconds_a_split(self) -> float:
        return self.time_limit or self.traits.time_limit_s


class _Splits(Strict):
    splits: Annotated[list[Annotated[str, Field(pattern=NAME)]], Field(min_length=1)]
    ranked_on: Annotated[list[str], Field(min_length=1)] | None = None


@dataclass(frozen=True)
class Competition:
    name: str
    path: Path
    document: dict[str, Any]
    options: Options
    phase_splits: list[list[str]]
    phase_ranked_on: list[list[str]]

    def options_for(self, splits: Sequence[str]) -> Options:
        """For a run of these splits. It is ranked as the last phase is that has just these."""
        wanted = sorted(map(str.lower, splits))
        for own, ranked_on in reversed(list(zip(self.phase_splits, self.phase_ranked_on, strict=True))):
            if sorted(map(str.lower, own)) == wanted:
                return self.options.model_copy(update={"ranked_on": tuple(ranked_on)})
        return self.options

    def ranked_in(self, phase: int) -> list[str]:
        return self.phase_ranked_on[phase] or self.phase_splits[phase][-1:]

    @property
    def splits(self) -> list[str]:
        """Those of every phase."""
        return list(dict.fromkeys(split for splits in self.phase_splits for split in splits))

    @property
    def title(self) -> str:
        return str(self.document.get("title") or self.name)

    @property
    def argument(self) -> str:
        """What --competition takes to name it."""
        return self.name if assets.COMPETITIONS.get(self.name) == self.path else str(self.path)

    @property
    def data_folder(self) -> str:
        """Its private data's folder on the workers."""
        return self.options.data_folder or re.sub(r"[^\w-]", "_", self.name)

    @property
    def image(self) -> str:
        if not isinstance(self.document.get("docker_image"), str):
            raise InputError(f"{self.path} has no docker_image.")
        return str(self.document["docker_image"])

    def find(self, name: str) -> Path | None:
        """A page or logo: beside the competition file, or else one of ours."""
        folders = (self.path.parent, assets.ROOT, assets.ROOT / "competitions")
        return next((folder / name for folder in folders if (folder / name).is_file()), None)


class _Loader(yaml.SafeLoader):
    """YAML lets the later of two equal keys win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key for key, _ in node.value]
        for index, key in enumerate(keys):
            if any(key.value == earlier.value for earlier in keys[:index]):
                raise yaml.MarkedYAMLError(
                    problem=f"the key {quoted(key.value)} appears twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def load(name: str, **flags: str | bool | None) -> Competition:
    """Settings that are given as flags replace those of the file."""
    problems = Problems()
    competition = read_competition(name, problems)
    if changes := {key: value for key, value in flags.items() if value is not None}:
        problems.refuse()
        options = validated(Options, {**competition.document[KEY], **changes}, "--", problems)
        competition = replace(competition, options=options or competition.options)
    problems.refuse()
    return competition


def read_competition(name: str, problems: Problems) -> Competition:
    """Mistaken settings are noted and left at their defaults, so that other checks can go on."""
    path = assets.COMPETITIONS.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"--competition takes {', '.join(assets.COMPETITIONS)} or a file; there is no {quoted(name)}.")
    document = _parse(path)
    given = document.get(KEY)
    if not isinstance(given, dict) or "kind" not in given:
        raise InputError(f"{path} needs a section `{KEY}:` with a `kind`. Start from a copy of our competition.yaml.")
    given.pop("grace_hours", None)  # Files of release 0.2.0 may have it.
    fallback = Options(kind=given["kind"] if str(given["kind"]) in KINDS else DEFAULT_KIND.name)
    options = validated(Options, given, f"{path}: {KEY}.", problems) or fallback
    if not options.traits.may_use_gpus and given.get("device") == "gpu":
        problems.add(f"{path}: {KEY}.device: {options.traits.title} cannot run on GPUs. Remove this setting.")
    if options.traits.runs_code and options.public_audio:
        problems.add(
            f"{path}: {KEY}.public_audio: in {options.traits.title} the audio stays on the workers. Remove it."
        )
    for key in document:
        if key in {*Options.model_fields, *Rules.model_fields, "splits"}:
            place = "a phase" if key in _Splits.model_fields else KEY
            problems.add(f"{path}: {key} has no effect here. It belongs under {place}.")
    if "ranked_on" in given:
        problems.add(f"{path}: {KEY}.ranked_on has no effect there. It belongs under a phase.")
    phases = document.get("phases")
    if not isinstance(phases, list) or not phases or not all(isinstance(phase, dict) for phase in phases):
        raise InputError(f"{path} needs a list of `phases`, each with its `splits`.")
    read = [_phase_splits(phase, f"{path}: phases.{number}.", problems) for number, phase in enumerate(phases)]
    splits, ranked_on = [each.splits for each in read], [each.ranked_on or [] for each in read]
    known = {split.lower() for each in splits for split in each}
    if all(splits) and (unknown := [split for split in options.split_settings if split.lower() not in known]):
        problems.add(f"{path}: {KEY}.split_settings: no phase has the split {first_few(unknown)}.")
    return Competition(name if name in assets.COMPETITIONS else path.stem, path, document, options, splits, ranked_on)


def parse_splits(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not all(re.match(NAME, name) for name in names) or len({name.lower() for name in names}) < len(names):
        raise InputError(f"--splits takes different names with commas between, as in test1,test2; not {quoted(text)}.")
    return names


def validated(model: type[M], values: object, where: str, problems: Problems) -> M | None:
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        for error in invalid.errors():
            message = error["msg"].removeprefix("Value error, ")
            if error["type"] == "extra_forbidden":
                close = get_close_matches(str(error["loc"][-1]), [*Options.model_fields, *Rules.model_fields], 1)
                message = "there is no such setting here" + (f"; did you mean {close[0]}" if close else "")
            elif error["type"] != "missing" and error["loc"]:
                message += f" (it is {quoted(error['input'])})"
            problems.add(
                f"{where}{'.'.join(map(str, error['loc']))}: {message}."
                if error["loc"]
                else f"{where.rstrip('.-') or 'The settings'}: {message}."
            )
        return None


def _parse(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(read_text(path), _Loader)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        row = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, row {row}: this is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} is not a competition file: it has no keys such as `title` and `phases`.")
    return document


def _phase_splits(phase: dict[str, Any], where: str, problems: Problems) -> _Splits:
    found = validated(_Splits, {key: phase[key] for key in phase if key in _Splits.model_fields}, where, problems)
    if not found:
        return _Splits.model_construct(splits=[])
    for key, names in ("splits", found.splits), ("ranked_on", found.ranked_on or []):
        if len({name.lower() for name in names}) < len(names):
            problems.add(f"{where}{key}: a split is named twice.")
    if others := [name for name in found.ranked_on or () if name not in found.splits]:
        problems.add(f"{where}ranked_on: {first_few(others)} is not among this phase's splits.")
    return found
