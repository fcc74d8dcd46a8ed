"""A corpus's files, and the recording that a path in one of its manifests means."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import to_nfc

AUDIO_SUFFIXES = frozenset(
    ".wav .flac .mp3 .m4a .mp4 .webm .ogg .oga .opus .aif .aiff .aac .amr .caf .au .sph .wma .w64 .mka".split()
)
MAX_FILES = 5_000_000


class Tree:
    def __init__(self, corpus: Path) -> None:
        self._given = Path(os.path.abspath(corpus))
        self.root = self._given if self._given.is_dir() else self._given.parent

    @cached_property
    def _all_files(self) -> list[Path]:
        """In an order that is the same on every system. Hidden files are left out, and linked folders followed."""
        found: list[Path] = []
        visited = set()
        for parent, folders, names in os.walk(self.root, followlinks=True, onerror=_refuse_unreadable):
            if (real := os.path.realpath(parent)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "lost+found")))
            found += (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
            if len(found) > MAX_FILES:
                raise InputError(f"{self.root} has more than the limit of {MAX_FILES:,} files. Give a part of it.")
        return found

    @property
    def files(self) -> list[Path]:
        """Those that may list utterances. If the user named one, it alone."""
        return self._all_files if self._given == self.root else [self._given]

    def named(self, *names: str) -> list[Path]:
        return [path for path in self.files if path.name.lower() in names]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.name.lower().endswith(suffixes)]

    @cached_property
    def recordings(self) -> list[Path]:
        return [path for path in self._all_files if path.suffix.lower() in AUDIO_SUFFIXES]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.recordings:
            found[_key(path.stem)].append(path)
        return found

    def name_of(self, path: Path, row: int | None = None) -> str:
        name = (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()
        return f"{name}, row {row}" if row else name

    def recording(self, written: str, folders: Iterable[Path]) -> Path:
        """Relative to one of `folders`, or else the one recording in the corpus that fits. Raises InputError.

        Manifests often hold the paths of the computer that they were made on, or leave out a folder or the extension.
        """
        path = PurePosixPath(written.strip().replace("\\", "/"))
        if not path.name:
            raise InputError("It names no audio file.")
        for folder in folders:
            if os.path.isfile(folder / path):
                return Path(os.path.normpath(folder / path)) if ".." not in path.parts else (folder / path).resolve()
        has_suffix = path.suffix.lower() in AUDIO_SUFFIXES
        wanted = [_key(part) for part in (*path.parts[:-1], path.stem if has_suffix else path.name)]
        fitting = [each for each in self._by_stem.get(wanted[-1], ()) if self._ends_alike(each, wanted)]
        if has_suffix:
            fitting = [each for each in fitting if each.suffix.lower() == path.suffix.lower()]
        if len(fitting) > 1:
            raise InputError(f"{written} could be {self.name_of(fitting[0])} or {self.name_of(fitting[1])}.")
        if not fitting:
            raise InputError(f"There is no recording {written}.")
        return fitting[0]

    def _ends_alike(self, recording: Path, wanted: list[str]) -> bool:
        """One path must end with all of the other, so that F01/001 is never taken for a missing F02/001."""
        own = [_key(part) for part in (*recording.relative_to(self.root).parts[:-1], recording.stem)]
        shared = min(len(own), len(wanted))
        return own[-shared:] == wanted[-shared:]


def _key(name: str) -> str:
    return to_nfc(name).lower()


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.")
