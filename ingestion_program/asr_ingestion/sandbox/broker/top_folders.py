"""Lets setup make a folder such as /weights in a container.

A Landlock rule covers all that is below its folder, so there can be none for /, which has the test data below it.
But a rule stays with its folder when that is renamed. So spare folders get rules beforehand, and the broker answers
`mkdir /weights` by renaming one of them.
"""

import os
from collections.abc import Collection
from pathlib import Path

from ...removal import remove
from ..linux.notifications import WORKING_FOLDER, Request
from .files import path_if_readable

MAX_FOLDERS = 32


class TopFolders:
    def __init__(self, hidden: Collection[Path], spares: Path) -> None:
        self._parents = {parent for path in hidden for parent in path.parents if parent.is_dir()}
        self._spares_folder, self.spares = spares, [spares / str(number) for number in range(MAX_FOLDERS)]
        for spare in self.spares:
            spare.mkdir(parents=True)
        self._before = self._entries()

    def made(self) -> list[Path]:
        return sorted(self._entries() - self._before)

    def remove_spares(self) -> None:
        remove(self._spares_folder)

    def make_folder(self, request: Request) -> None:
        arguments = request.arguments if request.call == "mkdirat" else (WORKING_FOLDER, *request.arguments)
        parent, name = os.path.split(path_if_readable(request, *arguments[:2]).rstrip("/"))
        if parent and Path(os.path.realpath(parent)) in self._parents:
            wanted = Path(os.path.realpath(parent), name)
            spare = next((spare for spare in self.spares if spare.exists()), None)
            if spare and not os.path.lexists(wanted):
                spare.rename(wanted)
                request.succeed()
                return
        request.go_on()

    def _entries(self) -> set[Path]:
        return {path for parent in self._parents if os.access(parent, os.R_OK) for path in parent.iterdir()}
