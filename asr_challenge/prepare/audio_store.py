"""The converted audio of a data folder. A run that is interrupted, or repeated with other splits, converts none twice.

.asr-challenge-prepare/converted.jsonl    each clip's key and length; a key changes whenever its source does
.asr-challenge-prepare/clips/<key>.wav    clips that have no place in a split yet
.asr-challenge-prepare/placed.json        the key of each file under audio/
"""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from asr_ingestion.interface import SAMPLE_RATE, remove
from asr_scoring.interface.messages import InputError

from ..display import Display
from ..store.output_folder import write_whole
from .clips import Clip
from .conversion import Job, convert_all
from .corpora.entries import BAD_AUDIO, Dropped, Entry

WORK = ".asr-challenge-prepare"
_WAV_HEADER_BYTES = 44
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9_][\w.@-]{0,99}", re.ASCII | re.IGNORECASE)


class AudioStore:
    def __init__(self, out: Path, splits: Collection[str]) -> None:
        """It leaves the audio of all other splits alone."""
        self._out, self._clips = out, out / WORK / "clips"
        self._journal, self._inventory = out / WORK / "converted.jsonl", out / WORK / "placed.json"
        self._samples: dict[str, int] = {}
        self._placed: dict[Path, str] = {}
        self._keys: dict[Path, str] = {}  # Of the clips that `convert` has given out.
        for line in self._journal.read_bytes().splitlines() if self._journal.exists() else ():
            with suppress(ValueError):  # The run was killed in mid-line.
                key, samples = json.loads(line)
                self._samples[key] = samples
        self._of_other_splits: dict[str, str] = {}
        for name, key in json.loads(self._inventory.read_bytes())["files"].items() if self._inventory.exists() else ():
            if name.split("/")[1].lower() in map(str.lower, splits):
                self._placed[out / name] = key
            else:
                self._of_other_splits[name] = key

    def convert(self, entries: Sequence[Entry], display: Display) -> tuple[list[Clip], list[Dropped]]:
        self._clips.mkdir(parents=True, exist_ok=True)
        keys = [_key(entry) for entry in entries]
        paths = {key: path for path, key in self._placed.items() if self._is_whole(path, key)}
        paths |= {key: self._loose(key) for key in keys if self._is_whole(self._loose(key), key)}
        jobs = [
            Job(entry.audio, entry.segment, self._loose(key))
            for entry, key in zip(entries, keys, strict=True)
            if key not in paths
        ]
        if len(jobs) < len(entries):
            display.say(f"Carrying on: {len(entries) - len(jobs):,} of {len(entries):,} clips are converted already.")
        failures = {}
        with self._journal.open("ab", buffering=0) as journal:
            journal.write(b"\n")
            for done, (job, outcome) in enumerate(convert_all(jobs)):
                display.stage("Converting audio", done, len(jobs))
                key = job.target.stem
                if isinstance(outcome, str):
                    failures[key] = outcome[0].upper() + outcome[1:]
                else:
                    paths[key], self._samples[key] = job.target, outcome
                    journal.write(json.dumps([key, outcome]).encode() + b"\n")
        self._keys = {path: key for key, path in paths.items()}
        pairs = list(zip(entries, keys, strict=True))
        return (
            [Clip(entry, self._samples[key] / SAMPLE_RATE, paths[key]) for entry, key in pairs if key in paths],
            [Dropped(entry.where, entry.id, BAD_AUDIO, failures[key]) for entry, key in pairs if key in failures],
        )

    def places_for(self, splits: Mapping[str, Sequence[Clip]]) -> dict[Path, Path]:
        """For each clip's present path, its final one. That is its id, if the id is a safe name everywhere."""
        places = {}
        for split, clips in splits.items():
            taken = set()
            for clip in clips:
                name = clip.entry.id
                if not _PLAIN_NAME.fullmatch(name) or name.lower() in taken:
                    digest = hashlib.sha256(name.encode()).hexdigest()[:12]
                    name = f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}-{digest}"
                taken.add(name.lower())
                places[clip.path] = self._out / "audio" / split / f"{name}.wav"
        for path in (*places.values(), *self._placed):
            if os.path.lexists(path) and not self._is_whole(path, self._placed.get(path, "")):
                raise InputError(
                    f"{path} was not written by asr-challenge, or has changed since, so it will not be replaced. "
                    "Move it, or choose another --out."
                )
        return places

    def place(self, places: Mapping[Path, Path]) -> None:
        """Clips of these splits that have no place now are removed. The inventory is true at every moment."""
        wanted = {place: self._keys[path] for path, place in places.items()}
        for path, key in self._placed.items():
            if wanted.get(path) != key and path.exists():
                path.replace(self._loose(key))
        files = self._of_other_splits | {path.relative_to(self._out).as_posix(): key for path, key in wanted.items()}
        write_whole(self._inventory, json.dumps({"format": 2, "files": files}).encode())
        for folder in {path.parent for path in wanted}:
            folder.mkdir(parents=True, exist_ok=True)
        for path, key in wanted.items():
            if not path.exists():
                self._loose(key).replace(path)
        remove(self._clips)
        for folder in {path.parent for path in self._placed}:
            with suppress(OSError):
                folder.rmdir()  # That of a split which is no more.

    def _loose(self, key: str) -> Path:
        return self._clips / f"{key}.wav"

    def _is_whole(self, path: Path, key: str) -> bool:
        return (
            key in self._samples
            and path.is_file()
            and path.stat().st_size == _WAV_HEADER_BYTES + 2 * self._samples[key]
        )


def _key(entry: Entry) -> str:
    source = entry.audio.stat()
    facts = (entry.split, entry.id, str(entry.audio), source.st_size, source.st_mtime_ns, entry.segment)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
