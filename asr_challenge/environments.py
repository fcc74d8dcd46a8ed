"""The Python environment that a local run installs into, cached between runs.

<cache>/base-*/          pip and numpy, which submissions can read and not change
<cache>/layers/*/env     one submission's own packages, on top of the base or of --python
<cache>/downloads/       what $HOME/.cache/pip, huggingface and the like lead to
"""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import which
from typing import NamedTuple

from asr_ingestion.leftovers import remove
from asr_scoring.errors import InputError

DOWNLOADS = ("huggingface", "pip", "torch", "uv", "whisper")
_INSTALLED_FROM = (".sh", ".txt", ".whl", ".tar.gz", ".tgz")
_DESCRIBE = """import json, site, sys
print(json.dumps([sys.prefix, sys.base_prefix, site.getsitepackages(), sys.path, sys.version]))"""


class _Interpreter(NamedTuple):
    prefix: str
    base_prefix: str
    packages: list[str]
    path: list[str]
    version: str


@dataclass(frozen=True)
class Environment:
    python: Path
    folder: Path
    base: list[str]
    import_path: list[str]
    stamp: Path | None = None
    recipe: str = ""

    def set_usable(self, usable: bool) -> None:
        """A layer whose setup was cut short is rebuilt, not reused."""
        if self.stamp:
            self.stamp.write_text(self.recipe if usable else "")


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "asr-challenge"


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:16]


@contextmanager
def environment(submission: Path, python: Path | None) -> Iterator[Environment]:
    """A virtual environment named by --python is used as it is. A system's Python, or our own, gets a layer."""
    if python:
        python = Path(os.path.abspath(which(python) or python))
    base_python = python or _base()
    base = _describe(base_python)
    if python and base.prefix != base.base_prefix and not Path(base.prefix).samefile(sys.prefix):
        yield Environment(python, Path(base.prefix), [base.base_prefix], base.path)
        return
    with _free_layer(short_hash((submission, base.prefix))) as layer:
        recipe = short_hash((base, _setup_files(submission)))
        made = Environment(
            layer / "env/bin/python", layer / "env", [base.prefix, base.base_prefix], base.path, layer / "stamp", recipe
        )
        if not (layer / "stamp").is_file() or (layer / "stamp").read_text() != recipe:
            remove(made.folder)
            _run([str(base_python), "-m", "venv", "--without-pip", str(made.folder)])
            lines = [f"import site; site.addsitedir({folder!a})\n" for folder in base.packages]
            (next(made.folder.glob("lib/*/site-packages")) / "base.pth").write_text("".join(lines))
        yield made


def _base() -> Path:
    folder = cache() / f"base-{short_hash((sys.base_prefix, sys.version))}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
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
        with (layer / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:  # Another run of the same submission has it.
                continue
            yield layer
            return


def _setup_files(submission: Path) -> list[tuple[str, object]]:
    """pip would keep an old build of a shipped package whose version has not changed."""
    if submission.is_dir():
        found: list[tuple[str, object]] = []
        for parent, folders, names in os.walk(submission):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths = [Path(parent, name) for name in names if name.endswith(_INSTALLED_FROM)]
            found += [(str(path), (path.stat().st_size, path.stat().st_mtime_ns)) for path in paths if path.is_file()]
        return sorted(found)
    try:
        with zipfile.ZipFile(submission) as archive:
            return [(each.filename, each.CRC) for each in archive.infolist() if each.filename.endswith(_INSTALLED_FROM)]
    except (zipfile.BadZipFile, ValueError, NotImplementedError):  # Ingestion refuses it, and says why.
        return []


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
