"""The Python environment that a local run installs into, cached between runs.

<cache>/base-*/             pip and numpy, which submissions can read and not change
<cache>/torch-*/            the workers' torch, likewise; see workers_torch.py
<cache>/layers/*/env        one submission's own packages, on top of the base or of --python
<cache>/layers/*/downloads  its own download caches

A submission can write only in its own layer, so it cannot change what another loads.
"""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import which
from typing import NamedTuple

from filelock import FileLock, Timeout

from asr_ingestion.interface import remove
from asr_scoring.interface.messages import InputError

from ..cache import cache
from ..store.ledger import digest, stamp
from . import downloads
from .like_a_worker import link_the_images_packages
from .workers_torch import WorkersTorch

_INSTALLED_FROM = (".sh", ".txt", ".whl", ".tar.gz", ".tgz")
_DESCRIBE = """import importlib.util, json, os, site, sys
user_site = os.path.relpath(site.getusersitepackages(), site.getuserbase())
has_torch = bool(importlib.util.find_spec("torch"))
print(json.dumps([sys.prefix, sys.base_prefix, site.getsitepackages(), sys.path, sys.version, user_site, has_torch]))"""


class _Interpreter(NamedTuple):
    prefix: str
    base_prefix: str
    packages: list[str]
    path: list[str]
    version: str
    user_site: str  # Within PYTHONUSERBASE.
    has_torch: bool


@dataclass(frozen=True)
class Environment:
    layer: Path
    base_python: Path
    base: list[str]
    import_path: list[str]
    recipe: str
    user_site: str
    torch: WorkersTorch | None  # None if the user's Python has its own.
    linked_caches: dict[Path, str]  # The user's, which show in `downloads`.

    @property
    def readable(self) -> set[Path]:
        folders = [self.layer, *map(Path, self.base), *([self.torch.folder] if self.torch else [])]
        return {folder.resolve() for folder in folders}

    @property
    def folder(self) -> Path:
        return self.layer / "env"

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    @property
    def downloads(self) -> Path:
        return self.layer / "downloads"

    @property
    def path_file(self) -> Path:
        """Put into the run's user site, it gives `venv --system-site-packages` all of this environment's packages.

        Such a venv would see only those of the Python that this one was made from. On a worker the two are the same.
        """
        return self.layer / "layer.pth"

    def install_torch(self) -> None:
        assert self.torch
        self.set_usable(False)  # Setup may have acted on the failed import.
        self.torch.install(
            [str(_base()), "-m", "pip", "--disable-pip-version-check", "--python", str(self.base_python)]
        )

    def leave_off_the_path(self, folders: list[str]) -> None:
        """An editable install's folder may not have been given, and pip stops at one that it cannot list."""
        (self.layer / "last").mkdir(exist_ok=True)
        line = f"import sys; sys.path[:] = [folder for folder in sys.path if folder not in {folders!a}]\n"
        (self.layer / "last/given.pth").write_text(line)

    def set_usable(self, usable: bool) -> None:
        """A layer whose setup was cut short is rebuilt, not reused."""
        (self.layer / "stamp").write_text(self.recipe if usable else "")


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:16]


@contextmanager
def environment(
    submission: Path, python: Path | None, torch_version: str | None, fresh: bool, like_a_worker: bool = False
) -> Iterator[Environment]:
    """A folder keeps its layer while it is being edited. A zip with other contents is another submission.

    `like_a_worker` hides those of `python`'s packages that the workers' image lacks.
    """
    base_python = _locate(python) if python else _base()
    base = _describe(base_python)
    packages, torch = list(base.packages), None
    if torch_version and not base.has_torch:
        folder = cache() / f"torch-{torch_version}-{short_hash((base.base_prefix, base.version))}"
        torch = WorkersTorch(folder, torch_version)
        torch.prepare()
        packages.append(str(torch.packages))
    linked = {} if like_a_worker else downloads.users_caches()
    with _free_layer(short_hash((submission, base.prefix, like_a_worker, linked))) as layer:
        if like_a_worker and python:
            link_the_images_packages(base.packages, layer / "image")
            packages[: len(base.packages)] = [str(layer / "image")]
        owner = "a folder" if submission.is_dir() else digest(submission)
        if fresh or not _holds(layer / "owner", owner):
            for name in "stamp", "downloads":
                remove(layer / name)
            (layer / "owner").write_text(owner)
        recipe = short_hash((base, packages, _setup_files(submission)))
        made = Environment(
            layer, base_python, [base.prefix, base.base_prefix], base.path, recipe, base.user_site, torch, linked
        )
        if not _holds(layer / "stamp", recipe):
            remove(made.folder)
            _run([str(base_python), "-m", "venv", "--without-pip", str(made.folder)])
            own_packages = next(made.folder.glob("lib/*/site-packages"))
            _write_path_file(own_packages / "base.pth", [*packages, str(layer / "last")])
            _write_path_file(made.path_file, [str(own_packages)])
        yield made


def packages_of(python: Path) -> list[str]:
    """Stamps of pip's records and of the single modules. Any install changes them, even one of the same version."""
    folders = [Path(folder) for folder in _describe(_locate(python)).packages]
    paths = (path for folder in folders for name in ("*-info/RECORD", "*.py", "*.pth") for path in folder.glob(name))
    return sorted(f"{path} {stamp(path)}" for path in paths)


def _locate(python: Path) -> Path:
    return Path(os.path.abspath(which(python) or python))


def _write_path_file(path: Path, folders: list[str]) -> None:
    path.write_text("".join(f"import site; site.addsitedir({folder!a})\n" for folder in folders))


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_text() == text


def _base() -> Path:
    folder = cache() / f"base-{short_hash((sys.base_prefix, sys.version))}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "stamp").exists():
            _run([sys.executable, "-m", "venv", "--clear", str(folder / "env")])
            _run([str(folder / "env/bin/python"), "-m", "pip", "install", "--disable-pip-version-check", "numpy"])
            (folder / "stamp").touch()
    return folder / "env/bin/python"


@contextmanager
def _free_layer(key: str) -> Iterator[Path]:
    for number in count():
        layer = cache() / "layers" / f"{key}-{number}"
        layer.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(layer / "lock").acquire(blocking=False)
        except Timeout:  # Another run of the same submission has it.
            continue
        with held:
            yield layer
            return


def _setup_files(submission: Path) -> list[tuple[str, object]]:
    """pip would keep an old build of a shipped package whose version has not changed."""
    found: list[tuple[str, object]] = []
    for parent, folders, names in os.walk(submission):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = [Path(parent, name) for name in names if name.endswith(_INSTALLED_FROM)]
        found += [(str(path), (path.stat().st_size, path.stat().st_mtime_ns)) for path in paths if path.is_file()]
    return sorted(found)


def _describe(python: Path) -> _Interpreter:
    try:
        return _Interpreter(*json.loads(_run([str(python), "-I", "-c", _DESCRIBE]).splitlines()[-1]))
    except (OSError, ValueError, IndexError):
        raise InputError(f"{python} is not a working Python. --python takes one, such as .venv/bin/python.") from None


def _run(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        raise InputError(f"The submission's environment cannot be made; try --python.\n{done.stderr[-1500:]}".strip())
    return done.stdout
