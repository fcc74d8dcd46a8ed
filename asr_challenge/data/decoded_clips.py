"""Keeps what `run` and `sweep` have decoded, in the user's cache. Only that user can read it, and no model."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ..cache import cache
from . import audio
from .segments import Segment

MAX_BYTES = 5 * 10**9  # About 43 hours. Past it, the clips that were used longest ago go.


class DecodedClips:
    def __init__(self) -> None:
        self._folder = cache() / "audio"
        self._earlier: dict[Path, int] | None = None  # The sizes of those that were there before, the oldest last.
        self._room = 0
        self._used: set[Path] = set()

    def pcm(self, path: Path, segment: Segment | None) -> bytes:
        if not path.is_file():
            return audio.pcm(path, segment)
        source = path.stat()
        facts = (str(path.resolve()), source.st_size, source.st_mtime_ns, source.st_ctime_ns, segment)
        self._used.add(kept := self._folder / hashlib.sha256(ascii(facts).encode()).hexdigest()[:32])
        with suppress(OSError):
            os.utime(kept)
            return kept.read_bytes()
        pcm = audio.pcm(path, segment)
        with suppress(OSError):  # A full or read-only cache costs only time.
            if self._make_room(len(pcm)):
                (part := kept.with_suffix(f".{os.getpid()}")).write_bytes(pcm)
                part.replace(kept)
        return pcm

    def _make_room(self, size: int) -> bool:
        if self._earlier is None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = sorted(((path, path.stat()) for path in self._folder.iterdir()), key=lambda each: -each[1].st_mtime)
            self._earlier = {path: facts.st_size for path, facts in found}
            self._room = MAX_BYTES - sum(self._earlier.values())
        while self._room < size and self._earlier:
            path, freed = self._earlier.popitem()
            if path not in self._used:
                path.unlink(missing_ok=True)
                self._room += freed
        if fits := size <= self._room:
            self._room -= size
        return fits
