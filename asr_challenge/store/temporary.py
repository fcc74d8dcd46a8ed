"""Temporary folders for whole copies of a submission. Each is locked while in use, so one that is not was abandoned."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asr_ingestion.interface import remove

from ..cache import temporary_folders
from .output_folder import InUse, locked


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = temporary_folders() / secrets.token_hex(8)
    try:
        with locked(folder):
            (folder / "files").mkdir(mode=0o700)
            yield folder / "files"
    finally:
        remove(folder)


def clear_abandoned_folders() -> None:
    for folder in [files.parent for files in temporary_folders().glob("*/files")]:
        with suppress(OSError, InUse):
            with locked(folder, wait_s=0):
                remove(folder / "files")
            remove(folder)
