"""What a data folder has already. Its speakers keep their splits and its streamed clips their place.

.asr-challenge-prepare/splits.json    for each split: how it was asked for, and all speakers that it has ever had

That file is written before the manifests, so it is right even after a command that was killed between two of them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import (
    ONSET,
    Manifest,
    parse_number,
    read_manifest,
    read_onsets,
    read_own_table,
    read_table,
)
from asr_scoring.interface.settings import Strict

from ..data import dataset
from ..data.onsets.finder import SUPPLIED, Onset
from ..store import ledger, output_folder
from .audio_store import WORK
from .clips import Clip
from .corpora.entries import Dropped, Entry

DROPPED = "dropped.csv"
_RECORD = f"{WORK}/splits.json"
_SAME_S = 0.05  # Decoders differ by less.


class Remembered(Strict):
    asked: str  # As --splits takes it.
    seed: int | None = None  # None if a release before 0.3.0 made the split, or the user did.
    speakers: list[str] = []  # noqa: RUF012  As splits.unit_of names them.
    onsets: dict[str, Onset] = {}  # noqa: RUF012
    dropped: list[Dropped] = []  # noqa: RUF012  Of the corpus that it came from.


class _Record(Strict):
    format: Literal[3] = 3
    splits: dict[str, Remembered]


@dataclass(frozen=True)
class EarlierSplit:
    manifest: Manifest
    remembered: Remembered
    is_corrected: bool = False  # The organizer has edited its streaming manifest.

    def had_other_audio(self, clip: Clip) -> bool:
        """By its length. An onset does not hold for a recording that has been cut anew."""
        row = self.manifest.utterances.get(clip.entry.id)
        duration = row.segment[2] if row else ""
        return (
            bool(duration) and abs(parse_number(str(self.manifest.path), "duration", duration) - clip.seconds) > _SAME_S
        )

    def is_mostly_among(self, entries: Sequence[Entry]) -> bool:
        """Two corpora may number their utterances alike, so the speaker and the text must be the same too."""
        known = {(id_, entry.speaker, entry.text) for entry in entries for id_ in _possible_ids(entry)}
        rows = self.manifest.utterances.values()
        return sum((row.id, row.speaker, row.text) in known for row in rows) > len(rows) / 2

    def has_any_of(self, entries: Sequence[Entry]) -> bool:
        """Either its speaker or its text may have been corrected since."""
        rows = self.manifest.utterances
        pairs = ((rows[id_], entry) for entry in entries for id_ in _possible_ids(entry) if id_ in rows)
        return any(row.text == entry.text or (row.speaker and row.speaker == entry.speaker) for row, entry in pairs)


def _possible_ids(entry: Entry) -> tuple[str, str]:
    return entry.id, f"{entry.split}/{entry.id}"


def read_earlier(out: Path) -> dict[str, EarlierSplit]:
    recorded, written = _read_record(out), ledger.read_ledger(out / "manifest")
    names = dataset.split_names(out)
    unrecorded = Remembered(asked=",".join(name for name in names if name not in recorded), dropped=read_dropped(out))
    found = {name: EarlierSplit(Manifest(out, {}), each) for name, each in recorded.items() if name not in names}
    for name in names:
        manifest = read_manifest(dataset.find_manifest(out, name), report=lambda _: None)
        remembered, is_corrected = recorded.get(name, unrecorded), False
        if dataset.has_streaming_manifest(out, name):
            path = dataset.find_manifest(out, f"{name}_streaming")
            is_corrected = not ledger.is_ours(path, written)
            if is_corrected or name not in recorded:
                remembered = remembered.model_copy(update={"onsets": read_streaming(path, manifest)})
        found[name] = EarlierSplit(manifest, remembered, is_corrected)
    return found


def read_streaming(path: Path, manifest: Manifest) -> dict[str, Onset]:
    onsets = read_onsets(path, manifest, report=lambda _: None)
    rows = (
        read_table(path, ["id", ONSET], ["onset_from"])
        if b"onset_from" in path.read_bytes().replace(b"\0", b"")
        else []
    )
    sources = {row.cells["id"].strip(): row.cells.get("onset_from") for row in rows}
    return {id_: Onset(seconds, sources.get(id_) or SUPPLIED) for id_, seconds in onsets.items()}


def read_dropped(out: Path) -> list[Dropped]:
    rows = read_own_table(out / DROPPED, Dropped._fields) if (out / DROPPED).exists() else []
    return [Dropped(**row.cells) for row in rows]


def _read_record(out: Path) -> dict[str, Remembered]:
    if not (path := out / _RECORD).exists():
        return {}
    try:
        return _Record.model_validate_json(path.read_bytes()).splits
    except ValidationError:
        raise InputError(f"{path} is damaged, or is from a later version of asr-challenge.") from None


def remember(out: Path, splits: Mapping[str, Remembered]) -> None:
    output_folder.write_whole(out / _RECORD, _Record(splits=dict(splits)).model_dump_json().encode())


def asked_before(earlier: Mapping[str, EarlierSplit], entries: Sequence[Entry]) -> str | None:
    """The --splits with which this corpus was prepared."""
    own = [each.remembered for each in earlier.values() if each.is_mostly_among(entries)]
    return min(own, key=lambda each: each.seed is None).asked if own else None


def to_be_replaced(
    earlier: Mapping[str, EarlierSplit], names: Iterable[str], entries: Sequence[Entry]
) -> dict[str, EarlierSplit]:
    """Those of these names, and those whose utterances go into them. All other splits stay as they are."""
    wanted: Collection[str] = {name.lower() for name in names}
    for name, each in earlier.items():
        if name.lower() in wanted and each.manifest.utterances and not each.has_any_of(entries):
            raise InputError(
                f"{each.manifest.path} is from another corpus, so it will not be replaced. Give this one's splits "
                "other names with --splits, or choose another --out."
            )
    return {name: each for name, each in earlier.items() if name.lower() in wanted or each.is_mostly_among(entries)}
