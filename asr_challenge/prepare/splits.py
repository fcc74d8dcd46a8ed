"""Which splits the data folder gets: the corpus's own, or new ones that share no speaker."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from asr_scoring.interface.messages import InputError, first_few, quoted
from asr_scoring.interface.reading import label_key, parse_number

from ..competition import NAME
from .clips import Clip
from .corpora.entries import Entry
from .earlier import EarlierSplit, Remembered
from .splitting import Recorded, divide

DEFAULT = "test1,test2"
# The columns that splits are balanced in, unless the organizer names others.
_USUAL_GROUPS = ("etiology", "severity", "gender", "sex", "age", "accent", "accents", "dialect", "variant")
_MAX_LABELS = 30


@dataclass(frozen=True)
class Plan:
    kept: dict[str, str]  # The corpus's own splits, each with its name in the data folder. Empty if there are new ones.
    shares: dict[str, float]  # Of the new splits.

    @property
    def names(self) -> list[str]:
        return [*self.kept.values(), *self.shares]

    @property
    def asked(self) -> str:
        """What --splits takes to give this plan."""
        return ",".join([*self.kept.values(), *(f"{name}={share:g}" for name, share in self.shares.items())])

    def differs_from(self, earlier: Remembered) -> bool:
        """Whether it asks for a new division. Of a split with no seed on record, only its fellows' names are known."""
        before = _parse(earlier.asked)
        if earlier.seed is None:
            return bool(self.shares) and not {name.lower() for name in self.shares} <= set(map(str.lower, before))
        return _proportions(self.shares) != _proportions(before if "=" in earlier.asked else {})

    def takes(self, entry: Entry) -> bool:
        return not self.kept or entry.split in self.kept


def _proportions(shares: Mapping[str, float]) -> dict[str, float]:
    return {name.lower(): round(share / sum(shares.values()), 4) for name, share in shares.items()}


def plan(own: Sequence[str], wanted: str | None) -> Plan:
    """A corpus with only one split has nothing to keep apart, so that is divided."""
    names = {split: _as_name(split) for split in own}
    if wanted is None and len(own) > 1:
        if len({name.lower() for name in names.values()}) < len(names):
            raise InputError(f"The corpus's splits {first_few(own)} cannot all be told apart by name. Give --splits.")
        return Plan(names, {})
    shares = _parse(DEFAULT if wanted is None else wanted)
    asked = {name.lower(): name for name in shares}
    kept = {split: asked[name.lower()] for split, name in names.items() if name.lower() in asked}
    if wanted and "=" not in wanted and sorted(kept.values()) == sorted(shares):
        return Plan(kept, {})
    return Plan({}, shares)


def _as_name(split: str) -> str:
    name = re.sub(r"[^\w-]", "_", split).lstrip("-")[:60] or "unassigned"
    return f"{name}_" if name.lower().endswith("_streaming") else name


def _parse(text: str) -> dict[str, float]:
    parts = [[word.strip() for word in part.split("=", 1)] for part in text.split(",")]
    shares = {
        name: parse_number("--splits", f"the share of {name}", share[0] if share else 1) for name, *share in parts
    }
    are_names = all(re.match(NAME, name) and not name.lower().endswith("_streaming") for name in shares)
    if not are_names or len({name.lower() for name in shares}) < len(parts) or min(shares.values()) <= 0:
        raise InputError(
            "--splits takes different names, each with a share if you like, as in test1,test2 or "
            f"Dev=2,test1=1,test2=1; not {quoted(text)}."
        )
    return shares


def group_columns(entries: Sequence[Entry], named: Sequence[str] | None) -> list[str]:
    present = {column for entry in entries for column, cell in entry.columns.items() if cell.strip()}
    if named is None:
        usual = [column for column in _USUAL_GROUPS if column in present]
        return [column for column in usual if len({labels_of(each, [column]) for each in entries}) <= _MAX_LABELS]
    if missing := [column for column in named if column not in present]:
        raise InputError(
            f"The corpus has no column {first_few(missing)}. It has: {first_few(sorted(present)) or 'none'}."
        )
    return list(named)


def labels_of(entry: Entry, groups: Sequence[str]) -> tuple[str, ...]:
    return tuple(label_key(entry.columns.get(column, "")) for column in groups)


def assign(
    clips: Sequence[Clip], chosen: Plan, groups: Sequence[str], seed: int, earlier: Mapping[str, EarlierSplit]
) -> dict[str, list[Clip]]:
    """The speakers of the `earlier` splits stay in them."""
    if chosen.kept:
        splits = {name: [clip for clip in clips if clip.entry.split == own] for own, name in chosen.kept.items()}
        return {name: members for name, members in splits.items() if members}
    clips = _with_unique_ids(clips)
    recorded = [Recorded(unit_of(clip.entry), clip.seconds, labels_of(clip.entry, groups)) for clip in clips]
    if (units := len({each.speaker for each in recorded})) < len(chosen.shares):
        raise InputError(
            f"No speaker may be in two splits, so {len(chosen.shares)} splits need as many speakers; the corpus has "
            f"{units}. Ask for fewer, as in --splits test1."
        )
    settled = {
        unit_of(clip.entry): name
        for name, each in earlier.items()
        for clip in clips
        if clip.entry.id in each.manifest.utterances
    }
    settled |= {unit: name for name, each in earlier.items() for unit in each.remembered.speakers}
    split_of = divide(recorded, chosen.shares, seed, settled)
    splits = {name: [clip for clip in clips if split_of[unit_of(clip.entry)] == name] for name in chosen.shares}
    if empty := [name for name, members in splits.items() if not members]:
        raise InputError(
            f"The corpus no longer has any speaker of {first_few(empty)}. Give other --splits, or a new --seed."
        )
    return splits


def unit_of(entry: Entry) -> str:
    """What must stay together. Where the speaker is unknown, that is at least a recording's segments."""
    if entry.speaker:
        return f"speaker {label_key(entry.speaker)}"
    return f"recording {entry.audio.name}" if entry.segment and entry.segment.row is None else f"utterance {entry.id}"


def _with_unique_ids(clips: Sequence[Clip]) -> list[Clip]:
    """An id that two of the corpus's splits both have gets its split's name before it."""
    counts = Counter(clip.entry.id for clip in clips)
    return [
        clip
        if counts[clip.entry.id] == 1
        else replace(clip, entry=replace(clip.entry, id=f"{clip.entry.split}/{clip.entry.id}"))
        for clip in clips
    ]
