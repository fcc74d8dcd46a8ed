"""Folders that are shared with a container, whose root cannot override permissions and so is a stranger to our files.

They all lie within a folder of mode 0700, which keeps this computer's other users out.
"""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import docker.types


class Mount(NamedTuple):
    source: Path
    target: str
    mode: Literal["ro", "rw", "z", "ro,z"]  # With z, SELinux's label is changed to one that containers may use.


def host_settings(mounts: Iterable[Mount]) -> dict[str, list[Any]]:
    """Codabench uses Docker's short form, source:target:mode, which alone can relabel.

    That form cannot hold a path with a colon, and it makes a source that is absent. Those take the long form.
    """
    settings: dict[str, list[Any]] = {"binds": [], "mounts": []}
    for source, target, mode in mounts:
        if ":" not in str(source) and os.path.isdir(source):
            settings["binds"].append(f"{source}:{target}:{mode}")
        else:
            settings["mounts"].append(docker.types.Mount(target, str(source), "bind", read_only="ro" in mode))
    return settings


def make_readable(folder: Path) -> None:
    """Gives it the modes that a worker's files have, whatever the user's umask."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o644)


def is_in_our_hands(folder: Path) -> bool:
    """Whether we can read and delete all that is in it. A container's root may own a file, but not a folder."""
    if not hasattr(os, "geteuid"):  # On Windows a container's files are the user's.
        return True
    pending = [folder]
    while pending:
        path = pending.pop()
        status = path.lstat()
        is_ours = status.st_uid == os.geteuid()
        if stat.S_ISDIR(status.st_mode):
            if not is_ours:
                return False
            path.chmod(status.st_mode | stat.S_IRWXU)
            pending += path.iterdir()
        elif not is_ours and not status.st_mode & stat.S_IROTH:
            return False
    return True


def copy_files(source: Path, target: Path) -> None:
    """Only the plain files at its top. A link would be followed here, outside the container."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        if stat.S_ISREG(path.lstat().st_mode):
            shutil.copyfile(path, target / path.name)
