"""Looks for a competition's private text and audio in what is about to be published."""

import gzip
import shutil
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from asr_ingestion.interface import SAMPLE_RATE
from asr_scoring.interface.messages import InputError, quoted
from asr_scoring.interface.reading import Utterance
from asr_scoring.interface.results import TextSearch
from asr_scoring.interface.scoring import references_of
from asr_scoring.interface.settings import Settings

from .. import archives, assets
from ..competition import Competition
from ..display import Display
from ..problems import Problems
from ..store.ledger import digest
from ..store.output_folder import start_of
from . import audio, dataset
from .dataset import Split

_LOSSLESS_AUDIO = (b"RIFF", b"fLaC", b"FORM")
_BLOCK_BYTES, _OVERLAP_BYTES = 2**24, 2**16


def is_the_demo(splits: Sequence[Split]) -> bool:
    """By what its files hold, wherever they are."""
    demo = assets.demo_digests()
    return bool(splits) and all(path.is_file() and digest(path) in demo for split in splits for path in _files(split))


def _files(split: Split) -> Iterator[Path]:
    yield split.manifest.path
    if split.onsets:
        yield dataset.find_manifest(split.folder, f"{split.name}_streaming")
    yield from map(split.audio, split.manifest.utterances.values())


class PrivateData:
    def __init__(self, splits: Sequence[Split], settings: Settings, audio_is_private: bool = True) -> None:
        self._text, self._searched = TextSearch(), assets.demo_digests()
        self._recordings_by_size: dict[int, set[Path]] = defaultdict(set)
        self._clips_by_length: dict[int, list[tuple[Split, Utterance]]] = defaultdict(list)
        for split in splits:
            self._add_text(split, settings.of_split(split.name))
            for each in split.manifest.utterances.values() if audio_is_private else ():
                self._recordings_by_size[split.audio(each).stat().st_size].add(split.audio(each))
                self._clips_by_length[round(split.seconds[each.id] * SAMPLE_RATE)].append((split, each))

    def _add_text(self, split: Split, settings: Settings) -> None:
        """As the references are written, as results and Kaldi's files quote them, and as the manifest's rows."""
        utterances = split.manifest.utterances.values()
        names = [f"the reference of {quoted(each.id)} in {split.name}" for each in utterances]
        normalized = [references_of(each, split.manifest, settings.text) for each in utterances]
        self._text.add(names, (each.text or "" for each in utterances))
        self._text.add(names, (each.id + (each.text or "") for each in utterances))
        for texts in zip(*normalized, strict=True):
            self._text.add(names, texts)
        _, *rows = split.manifest.path.read_bytes().replace(b"\0", b"").decode(errors="ignore").splitlines()
        self._text.add([f"a row of {split.manifest.path.name}"] * len(rows), rows)

    def refuse_any_in(self, members: archives.Members) -> None:
        problems = Problems()
        for name, source in members.items():
            with BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
                for place, found in self._search(name, file):
                    message = f"{place} would be public, and holds {found}. Take the private data out of it."
                    problems.add(message, "files with private data")
        problems.refuse()

    def _search(self, name: str, file: IO[bytes]) -> Iterator[tuple[str, str]]:
        with TemporaryDirectory() as folder:
            with (path := Path(folder, "file")).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            if (contents := digest(path)) in self._searched:
                return
            self._searched.add(contents)
            try:
                is_archive = False
                for inner_name, inner in _members(path):
                    is_archive = True
                    yield from self._search(f"{name}/{inner_name}".rstrip("/"), inner)
            except InputError:
                raise
            except (*archives.UNREADABLE, tarfile.TarError, gzip.BadGzipFile):
                raise InputError(
                    f"{name} is damaged or has a password, so it cannot be searched for private data."
                ) from None
            if not is_archive and (found := self._audio_in(path, contents) or self._text_in(path)):
                yield name, found

    def _audio_in(self, path: Path, contents: str) -> str | None:
        for recording in self._recordings_by_size.get(path.stat().st_size, ()):
            if digest(recording) == contents:
                return f"the recording {recording.name}"
        if self._clips_by_length and start_of(path, 4).startswith(_LOSSLESS_AUDIO):
            with suppress(InputError):
                pcm = audio.pcm(path, None)
                for split, utterance in self._clips_by_length.get(len(pcm) // 2, ()):
                    if split.pcm(utterance) == pcm:
                        return f"the audio of {quoted(utterance.id)} in {split.name}"
        return None

    def _text_in(self, path: Path) -> str | None:
        """Without its zero bytes, UTF-16 in Latin letters reads as UTF-8."""
        with path.open("rb") as file:
            block = b""
            while more := file.read(_BLOCK_BYTES):
                block = block[-_OVERLAP_BYTES:] + more
                if found := self._text.find_in(block.replace(b"\0", b"").decode(errors="ignore")):
                    return found
        return None


def read_private_data(competition: Competition, data: Path, display: Display) -> PrivateData:
    problems, settings = Problems(), competition.options.scoring
    splits = dataset.read(
        data, competition.splits, dataset.Needs(settings, audio=True, onsets=False), problems, display.track
    )
    problems.refuse()
    return PrivateData(splits, settings)


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """None, unless it is a zip, a tar or gzipped."""
    if start_of(path, 4) == b"PK\x03\x04":
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                with archive.open(member) as file:
                    yield member.filename, file
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for entry in tar:
                if entry.isfile() and (unpacked := tar.extractfile(entry)):
                    yield entry.name, unpacked
    elif start_of(path, 4).startswith(b"\x1f\x8b\x08"):
        with gzip.open(path) as plain:
            yield "", cast(IO[bytes], plain)
