"""The folders of a container that count as the submission's own. Pass 2 may write in them, and nowhere else."""

import os
from collections.abc import Collection
from pathlib import Path

from ..machine import procfs
from .broker.top_folders import TopFolders

_CLONES = Path("/opt")


class ContainerFolders:
    """/tmp, $HOME, and the folders that setup and the trial make in / or /opt. Make it before any of them has run."""

    def __init__(self, closed: Collection[Path], top_folders: TopFolders) -> None:
        self._closed, self._top_folders = closed, top_folders
        usual = [Path(folder).resolve() for folder in ("/tmp", os.environ.get("HOME", "/tmp"))]
        self._fixed = list(filter(_is_the_containers, usual))
        self._clones_before = set(_CLONES.glob("*"))

    def after_the_trial(self) -> list[Path]:
        made = [*self._top_folders.made(), *sorted(set(_CLONES.glob("*")) - self._clones_before)]
        # Neither could be put back as it was, so a folder that holds one stays read-only.
        obstacles = [*self._closed, *(Path(mount.path) for mount in procfs.mounts() if mount.writable)]
        usable = {
            folder
            for folder in (*self._fixed, *made)
            if folder.is_dir()
            and folder.resolve() == folder  # Setup may have put a link in its place.
            and not any(map(folder.is_relative_to, self._closed))
            and not any(folder in obstacle.parents for obstacle in obstacles)
        }
        return sorted(folder for folder in usable if usable.isdisjoint(folder.parents))


def _is_the_containers(folder: Path) -> bool:
    """An own folder gets emptied, so it must not be one that the engine has brought in from the host."""
    if not folder.is_dir():
        return False
    return folder.stat().st_dev == os.stat("/").st_dev or not any(folder.iterdir())
