"""A user's data folder: checked, then written out clean as what ingestion gets and what scoring gets."""

import csv
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from asr_ingestion.interface import CLIP_COLUMNS, SAMPLE_RATE, remove
from asr_scoring.interface import (
    GROUP_COLUMNS,
    NORMALIZED,
    NORMALIZERS,
    ONSET,
    InputError,
    Manifest,
    Tracker,
    Utterance,
    first_few,
    manifest_digest,
    noting_assumptions,
    quoted,
    read_manifest,
    read_onsets,
    references_of,
)

from ..problems import Problems
from . import audio

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".json")


@dataclass(frozen=True)
class Split:
    name: str
    folder: Path
    manifest: Manifest
    onsets: dict[str, float]
    seconds: dict[str, float]
    wordless: list[Utterance]

    def audio(self, utterance: Utterance) -> Path:
        return self.folder / utterance.audio.replace("\\", "/")


class Needs(NamedTuple):
    """What a command takes from a data folder."""

    normalizer: str
    audio: bool
    onsets: bool


def read(folder: Path, names: Sequence[str], needs: Needs, problems: Problems, track: Tracker) -> list[Split]:
    splits = []
    with noting_assumptions() as notices:
        if not (folder / "manifest").is_dir():
            problems.add(f"{folder} is not a data folder: it has no folder named manifest.")
            return []
        for name in names:
            with problems.noting():
                splits.append(_read_split(folder, name, needs, problems, track))
    problems.warnings += map(str, notices)
    return splits


def split_names(folder: Path) -> list[str]:
    stems = {path.stem for path in (folder / "manifest").glob("[!.]*") if path.suffix.lower() in _SUFFIXES}
    return sorted(stem for stem in stems if not stem.lower().endswith("_streaming"))


def _find(folder: Path, name: str) -> Path:
    paths = sorted((folder / "manifest").iterdir())
    for suffix in _SUFFIXES:
        found = [path for path in paths if path.name.lower() == name.lower() + suffix]
        if len(found) > 1:
            raise InputError(f"{folder / 'manifest'} has both {first_few(path.name for path in found)}. Keep one.")
        if found:
            return found[0]
    advice = (
        f"Its splits are: {first_few(split_names(folder)) or 'none'}; choose with --splits, or in the competition file."
    )
    if name.endswith("_streaming"):
        advice = f"Track 2 needs it, with the columns id and {ONSET}."
    raise InputError(f"{folder / 'manifest'} has no {name}.csv. {advice}")


def _read_split(folder: Path, name: str, needs: Needs, problems: Problems, track: Tracker) -> Split:
    manifest = read_manifest(_find(folder, name), problems.of_kind(f"bad ids in {name}"))
    split = Split(name, folder, manifest, {}, {}, [])
    for utterance in track(manifest.utterances.values(), f"Checking {name}"):
        with problems.noting(f"rows of {name} with bad markup"):
            if not any(references_of(utterance, manifest, NORMALIZERS[needs.normalizer])):
                split.wordless.append(utterance)
        with problems.noting(f"rows of {name} with bad audio", prefix=f"{manifest.where(utterance)}: "):
            if needs.audio and not utterance.audio:
                raise InputError("it has no audio_filepath.")
            if needs.audio:
                split.seconds[utterance.id] = audio.seconds(split.audio(utterance))
    if len(split.wordless) == len(manifest.utterances):
        problems.add(f"{manifest.path}: the references hold no words, so nothing can be scored.")
    if needs.onsets:
        path, report = _find(folder, f"{name}_streaming"), problems.of_kind(f"bad streaming rows of {name}")
        split.onsets.update(read_onsets(path, manifest, report))
        for id_, onset in split.onsets.items():
            if id_ in split.seconds and onset >= split.seconds[id_]:
                report(
                    f"{path}, id {quoted(id_)}: {ONSET} is {onset:g}, outside the clip of {split.seconds[id_]:.2f} s."
                )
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
    rows, contents = [], hashlib.sha256()
    for number, utterance in enumerate(track(split.manifest.utterances.values(), f"Preparing {split.name}"), 1):
        source, samples = split.audio(utterance), round(split.seconds[utterance.id] * SAMPLE_RATE)
        path = source.resolve()
        if copy or not audio.is_ready(source, samples):
            path = Path(f"{number:06d}.wav")
            samples = audio.write(unnamed / path, audio.pcm_blocks(source))
            contents.update((unnamed / path).read_bytes())
        rows.append((utterance.id, path, samples, int(utterance.id in split.onsets)))
    copies = unnamed.rename(unnamed.with_name(contents.hexdigest()[:32])).relative_to(folder)
    listed = [(id_, (copies / path).as_posix(), *rest) for id_, path, *rest in rows]  # An absolute path stays as it is.
    return manifest_digest([write_manifest(folder, split.name, CLIP_COLUMNS, listed)])


def write_references(split: Split, normalizer: str, folder: Path) -> str:
    """Returns their digest."""
    utterances = split.manifest.utterances.values()
    normalized = NORMALIZERS[normalizer].takes_normalized_columns and all(each.normalized for each in utterances)
    header = ("id", "speaker", *GROUP_COLUMNS, *(NORMALIZED if normalized else ["text"]))
    rows = [
        (each.id, each.speaker, *each.groups, *(each.normalized if normalized else [each.text])) for each in utterances
    ]
    paths = [write_manifest(folder, split.name, header, rows)]
    if split.onsets:
        paths.append(write_manifest(folder, f"{split.name}_streaming", ("id", ONSET), split.onsets.items()))
    return manifest_digest(paths)


def write_manifest(folder: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    path = folder / "manifest" / f"{name}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
