"""A user's data folder: checked, then written out clean as what ingestion gets and what scoring gets."""

import csv
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from asr_ingestion.interface import CLIP_COLUMNS, SAMPLE_RATE, remove
from asr_scoring.interface.messages import InputError, first_few, noting_assumptions, quoted
from asr_scoring.interface.reading import (
    NORMALIZED,
    ONSET,
    Manifest,
    Utterance,
    WordTimes,
    read_manifest,
    read_onsets,
    read_word_times,
    require_within_the_clip,
    to_nfc,
    word_times_beside,
    write_word_times,
    written_in,
)
from asr_scoring.interface.scoring import Tracker, check_references, given_references, manifest_digest, references_of
from asr_scoring.interface.settings import Settings

from ..problems import Problems
from . import audio
from .decoded_clips import DecodedClips
from .segments import Segment, channel_numbers, parse_segment
from .selection import STREAMED_WITHOUT_ONSETS, Selection, in_fair_order

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".xlsx", ".parquet")
_PREPARE = "`asr-challenge prepare` makes one from a corpus."


@dataclass(frozen=True)
class Split:
    name: str
    folder: Path
    manifest: Manifest
    onsets: dict[str, float]
    seconds: dict[str, float]
    wordless: list[Utterance]
    without_onsets: list[str] = field(default_factory=list)  # A local run streams these too, for their TTLT.
    word_times: WordTimes = field(default_factory=dict)
    channels: dict[str, int] = field(default_factory=dict)  # For each cell of that column.
    decode: Callable[[Path, Segment | None], bytes] = audio.pcm

    @property
    def streamed(self) -> dict[str, float | None]:
        return {**self.onsets, **dict.fromkeys(self.without_onsets)}

    def audio(self, utterance: Utterance) -> Path:
        return self.folder / utterance.audio.replace("\\", "/")

    def segment(self, utterance: Utterance) -> Segment | None:
        start, end, duration, channel = utterance.segment
        return parse_segment(start, end, duration, self.channels.get(channel))

    def ready_samples(self, utterance: Utterance) -> int:
        """Its length if its file can be used as it is, and otherwise 0."""
        segment = self.segment(utterance)
        return 0 if segment and segment.is_timed else audio.samples_if_ready(self.audio(utterance))

    def pcm(self, utterance: Utterance) -> bytes:
        if self.ready_samples(utterance):
            return audio.pcm(self.audio(utterance))
        return self.decode(self.audio(utterance), self.segment(utterance))


class Needs(NamedTuple):
    """What a command takes from a data folder."""

    settings: Settings
    audio: bool
    onsets: bool
    may_lack_onsets: bool = False
    selection: Selection = Selection()
    decoded: DecodedClips | None = None


def read(folder: Path, names: Sequence[str], needs: Needs, problems: Problems, track: Tracker) -> list[Split]:
    splits: list[Split] = []
    with noting_assumptions() as notices:
        if not (folder / "manifest").is_dir():
            problems.add(f"{folder} is not a data folder: it has no folder named manifest. " + _PREPARE)
            return []
        for name in names:
            with problems.noting(), written_in(needs.settings.of_split(name).language):
                splits += filter(None, [_read_split(folder, name, needs, problems, track)])
    found = {id_ for split in splits for id_ in split.manifest.utterances}
    if (missing := [id_ for id_ in needs.selection.ids if id_ not in found]) and not problems.lines:
        problems.add(f"--ids: there is no {first_few(missing)} in {' or '.join(names)}. --splits chooses others.")
    problems.warnings += map(str, notices)
    return splits


def split_names(folder: Path) -> list[str]:
    stems = {to_nfc(path.stem) for path in (folder / "manifest").glob("[!.]*") if path.suffix.lower() in _SUFFIXES}
    return sorted(stem for stem in stems if not stem.lower().endswith("_streaming"))


def default_splits(folder: Path, of_the_phase: list[str]) -> list[str]:
    """A participant's data folder often has one split, under a name of its own such as Dev."""
    own = split_names(folder)
    return own if len(own) == 1 and own[0].lower() not in map(str.lower, of_the_phase) else of_the_phase


def has_streaming_manifest(folder: Path, split: str) -> bool:
    names = {to_nfc(path.name).lower() for path in (folder / "manifest").iterdir()}
    return any(f"{to_nfc(split).lower()}_streaming{suffix}" in names for suffix in _SUFFIXES)


def find_manifest(folder: Path, name: str) -> Path:
    paths = sorted((folder / "manifest").iterdir())
    for suffix in _SUFFIXES:
        found = [path for path in paths if to_nfc(path.name).lower() == name.lower() + suffix]
        if len(found) > 1:
            raise InputError(f"{folder / 'manifest'} has both {first_few(path.name for path in found)}. Keep one.")
        if found:
            return found[0]
    advice = (
        f"Its splits are: {first_few(split_names(folder)) or 'none'}; choose with --splits, or in the competition file."
    )
    if name.endswith("_streaming"):
        advice = f"Track 2 needs it, with the columns id and {ONSET}. `asr-challenge prepare` can find the onsets."
    raise InputError(f"{folder / 'manifest'} has no {name}.csv. {advice}")


def _read_split(folder: Path, name: str, needs: Needs, problems: Problems, track: Tracker) -> Split | None:
    """None if the selection has none of its utterances."""
    settings, path = needs.settings.of_split(name), find_manifest(folder, name)
    manifest = read_manifest(
        path, settings.groups, problems.of_kind(f"bad ids in {name}"), metric_columns=settings.metric_columns
    )
    with problems.noting():
        problems.warnings += map(str, check_references(manifest, settings))
    word_times: WordTimes = {}
    onsets, report = {}, problems.of_kind(f"bad streaming rows of {name}")
    if needs.onsets and (has_streaming_manifest(folder, name) or not needs.may_lack_onsets):
        with problems.noting():
            onsets = read_onsets(streaming := find_manifest(folder, f"{name}_streaming"), manifest, report)
            word_times = read_word_times(streaming, onsets)
    channels = channel_numbers(each.segment[3] for each in manifest.utterances.values())
    if needs.selection:
        chosen = needs.selection.choose(manifest, onsets)
        manifest = replace(
            manifest, utterances={id_: each for id_, each in manifest.utterances.items() if id_ in chosen}
        )
        onsets = {id_: onset for id_, onset in onsets.items() if id_ in chosen}
        if not manifest.utterances:
            return None
    word_times = {id_: words for id_, words in word_times.items() if id_ in onsets}
    split = Split(name, folder, manifest, onsets, {}, [], word_times=word_times, channels=channels)
    split = replace(split, decode=needs.decoded.pcm) if needs.decoded else split
    if needs.onsets and needs.may_lack_onsets and (needs.selection.ids or not onsets):
        others = (each for each in manifest.utterances.values() if each.id not in onsets)
        split.without_onsets.extend(in_fair_order(others)[:STREAMED_WITHOUT_ONSETS])
    for utterance in track(split.manifest.utterances.values(), f"Checking {name}"):
        with problems.noting(f"rows of {name} with bad markup"):
            if not any(references_of(utterance, manifest, settings.text)):
                split.wordless.append(utterance)
        with problems.noting(f"rows of {name} with bad audio", prefix=f"{manifest.where(utterance)}: "):
            if needs.audio and not utterance.audio:
                raise InputError("it has no audio_filepath.")
            if needs.audio:
                seconds = (split.ready_samples(utterance) or len(split.pcm(utterance)) // 2) / SAMPLE_RATE
                audio.require_short_enough(split.audio(utterance), seconds)
                split.seconds[utterance.id] = seconds
    if len(split.wordless) == len(manifest.utterances):
        problems.add(f"{manifest.path}: the references hold no words, so nothing can be scored.")
    for id_, onset in onsets.items():
        if id_ in split.seconds and onset >= split.seconds[id_]:
            where = f"{find_manifest(folder, f'{name}_streaming')}, id {quoted(id_)}"
            report(f"{where}: {ONSET} is {onset:g}, outside the clip of {split.seconds[id_]:.2f} s.")
        if id_ in split.seconds and id_ in word_times:
            with problems.noting(f"bad word times of {name}"):
                require_within_the_clip(id_, word_times[id_], split.seconds[id_])
    return split


def write_input(split: Split, folder: Path, track: Tracker, copy: bool) -> str:
    """Audio and ids, with no text, speaker or onset. Returns the manifest's digest.

    Without `copy`, audio that is in the right format already stays where it is.

    Confinement does not hide a file's size from someone who knows its path, and a clip's length would tell a model its
    split. So the copies go in a folder that is named by a digest of the split's audio, which nobody can guess.
    """
    unnamed = folder / "audio" / split.name / "new"
    remove(unnamed.parent)
    unnamed.mkdir(parents=True)
    numbers = {id_: number for number, id_ in enumerate(split.manifest.utterances, 1)}
    clips, contents = {}, hashlib.sha256()
    for utterance in track(split.manifest.utterances.values(), f"Preparing {split.name}"):
        path, samples = split.audio(utterance).resolve(), round(split.seconds[utterance.id] * SAMPLE_RATE)
        if copy or not split.ready_samples(utterance):
            path, pcm = Path(f"{numbers[utterance.id]:06d}.wav"), split.pcm(utterance)
            samples = audio.write(unnamed / path, [pcm])
            contents.update(pcm)
        clips[utterance.id] = path, samples
    copies = unnamed.rename(unnamed.with_name(contents.hexdigest()[:32])).relative_to(folder)
    streamed = split.streamed
    # An absolute path stays as it is.
    listed = [(id_, (copies / clips[id_][0]).as_posix(), clips[id_][1], int(id_ in streamed)) for id_ in numbers]
    return manifest_digest([write_manifest(folder, split.name, CLIP_COLUMNS, listed)])


def write_references(split: Split, settings: Settings, folder: Path) -> str:
    """Returns their digest."""
    utterances, settings = split.manifest.utterances.values(), settings.of_split(split.name)
    normalized = any(given_references(each, settings.text) for each in utterances)
    header = ("id", "speaker", *settings.groups, *(NORMALIZED if normalized else ["text"]), *settings.metric_columns)
    rows = []
    for each in utterances:
        texts = references_of(each, split.manifest, settings.text) if normalized else [each.text or ""]
        rows.append((each.id, each.speaker, *each.groups, *texts, *each.cells))
    paths = [write_manifest(folder, split.name, header, rows)]
    if split.streamed:
        paths.append(write_manifest(folder, f"{split.name}_streaming", ("id", ONSET), split.streamed.items()))
        word_times_beside(paths[1]).unlink(missing_ok=True)  # Of a run that is being resumed.
        write_word_times(paths[1], split.word_times)
        paths += filter(Path.exists, [word_times_beside(paths[1])])
    return manifest_digest(paths)


def write_manifest(folder: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    path = folder / "manifest" / f"{name}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
