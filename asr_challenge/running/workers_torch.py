"""The torch that the workers' image has, for local runs. It is gigabytes, so it is installed only once it is imported.

<folder>/stand-in     tells pip that torch is installed, as it is on a worker, and notes any attempt to import it
<folder>/installed    the real packages
<folder>/packages     a link to one of those two, which is on the submission's import path
"""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from asr_ingestion.interface import remove
from asr_scoring.interface.messages import InputError

WANTED_VARIABLE = "ASR_CHALLENGE_TORCH_WANTED"  # Names the file that the stand-in makes.
_STAND_IN = f"""import contextlib, os

with contextlib.suppress(KeyError, OSError):
    open(os.environ["{WANTED_VARIABLE}"], "w").close()
raise ImportError("torch is not installed yet. Import it in model.py, and asr-challenge will install it.")
"""
_TORCHVISION_MINOR_IS_AHEAD_BY = 15  # torch 2.5.0 goes with torchvision 0.20.0.
_LATER_RELEASES_TO_TRY = 12
_NO_BUILD_FOR_THIS_PYTHON = re.compile(r"Could not find a version .*\(from versions: \d")


@dataclass(frozen=True)
class WorkersTorch:
    folder: Path
    version: str

    @property
    def packages(self) -> Path:
        return self.folder / "packages"

    @property
    def installed_version(self) -> str | None:
        found = next(self.packages.glob("torch-*.dist-info"), None) if self.is_installed else None
        return found.stem.removeprefix("torch-").partition("+")[0] if found else None

    @property
    def is_installed(self) -> bool:
        return self.packages.resolve().name == "installed"

    def prepare(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.packages.exists():
            return
        with FileLock(self.folder / "lock"):
            if self.packages.exists():
                return
            for name, version in _companions(self.version).items():
                metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                files = {f"{name}/__init__.py": _STAND_IN, f"{name}-{version}.dist-info/METADATA": metadata}
                for path, text in files.items():
                    (self.folder / "stand-in" / path).parent.mkdir(parents=True, exist_ok=True)
                    (self.folder / "stand-in" / path).write_text(text, encoding="utf-8")
            self._point_at("stand-in")

    def install(self, pip: list[str]) -> None:
        """If that release has no build for this Python, it takes the next one that has."""
        with FileLock(self.folder / "lock"):
            if self.is_installed:
                return
            for version in self._releases():
                remove(self.folder / "installed")
                wanted = [f"{name}{'==' if name == 'torch' else '<='}{v}" for name, v in _companions(version).items()]
                command = [*pip, "install", "--only-binary=:all:", "--target", str(self.folder / "installed"), *wanted]
                done = subprocess.run(
                    command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
                )
                if not done.returncode:
                    self._point_at("installed")
                    return
                if not _NO_BUILD_FOR_THIS_PYTHON.search(done.stderr):
                    break
            remove(self.folder / "installed")
        raise InputError(
            f"torch {self.version} could not be installed. Mend the cause below, give --python a Python that has "
            f"torch, or use --docker.\n{done.stderr[-1500:]}".strip()
        )

    def _releases(self) -> Iterator[str]:
        yield self.version
        major, minor, _ = map(int, self.version.split("."))
        yield from (f"{major}.{minor + ahead}.0" for ahead in range(1, _LATER_RELEASES_TO_TRY + 1))

    def _point_at(self, name: str) -> None:
        link = self.folder / "new-link"
        link.unlink(missing_ok=True)
        link.symlink_to(name)
        link.replace(self.packages)


def _companions(version: str) -> dict[str, str]:
    """The three packages of PyTorch's images."""
    _, minor, patch = map(int, version.split("."))
    return {
        "torch": version,
        "torchaudio": version,
        "torchvision": f"0.{minor + _TORCHVISION_MINOR_IS_AHEAD_BY}.{patch}",
    }
