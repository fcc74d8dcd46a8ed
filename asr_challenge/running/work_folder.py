"""A local run's work in progress, inside its --out folder."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from asr_ingestion.interface import JOURNAL, RECORD, remove

from ..store import output_folder
from ..store.run_folder import WORK


@dataclass(frozen=True)
class Work:
    """Laid out like a worker's /app."""

    out: Path
    lock: int

    @property
    def folder(self) -> Path:
        return self.out / WORK

    @property
    def input_data(self) -> Path:
        return self.folder / "input_data"

    @property
    def ref(self) -> Path:
        return self.folder / "input/ref"

    @property
    def res(self) -> Path:
        return self.folder / "input/res"

    @property
    def containers(self) -> Path:
        return self.folder / "containers"

    @property
    def fingerprint(self) -> Path:
        return self.folder / "fingerprint"

    @property
    def origin(self) -> Path:
        return self.folder / "origin"

    @property
    def has_progress(self) -> bool:
        return any(path.stat().st_size for path in (self.res / JOURNAL, self.res / RECORD) if path.exists())


@contextmanager
def working_in(out: Path, origin: str) -> Iterator[Work]:
    """The work folder is kept only for a run that was interrupted."""
    out = out.resolve()
    with output_folder.locked(out) as lock:
        work = Work(out, lock)
        work.folder.mkdir(mode=0o700, exist_ok=True)
        try:
            if not work.origin.is_file() or work.origin.read_text(encoding="utf-8") != origin:
                work.origin.write_text(origin, encoding="utf-8")
            yield work
        except BaseException:
            if not work.has_progress:
                _discard(work)
            raise
        _discard(work)


def _discard(work: Work) -> None:
    """If an engine has died, a container's files may stay. So does the origin, by which the next run finds them."""
    with suppress(OSError):
        removed = [remove(path) for path in list(work.folder.iterdir()) if path != work.origin]
        if all(removed):
            remove(work.folder)


@contextmanager
def default_folder(base: Path, origin: str) -> Iterator[Path]:
    """That of an interrupted run of the same origin, or else a new one. A finished run is never replaced."""
    earlier = (
        each for each in sorted(base.parent.glob("*")) if re.fullmatch(rf"{re.escape(base.name)}(-\d+)?", each.name)
    )
    with ExitStack() as at_exit:
        for folder in filter(partial(_can_resume, origin), earlier):
            with suppress(output_folder.InUse):
                at_exit.enter_context(output_folder.locked(folder))
                if _can_resume(origin, folder):  # Its run may have finished while we waited for the lock.
                    break
                at_exit.close()
        else:
            folder = next(filter(output_folder.claim, output_folder.numbered(base)))
        try:
            yield folder
        finally:
            with suppress(OSError):
                folder.rmdir()  # Only if the run wrote nothing.


def _can_resume(origin: str, folder: Path) -> bool:
    with suppress(OSError):
        return (
            Work(folder, lock=-1).origin.read_text(encoding="utf-8") == origin
            and not (folder / "metrics.json").exists()
        )
    return False
