"""What a submission's code and settings mention: the environment variables and outside files that may change it."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from .. import archives

_TEXT_SUFFIXES = (".py", ".sh", ".yaml", ".yml", ".toml", ".json", ".cfg", ".ini", "requirements.txt")
_MAX_TEXT_BYTES = 2**20
# Read by libraries, so a submission need not name them.
LIBRARY_PREFIXES = ("OMP_", "MKL_", "OPENBLAS_", "CUDA_", "HF_", "TORCH", "TRANSFORMERS_", "ORT_", "PYTHONPATH", "LD_")
# These differ from one terminal to the next, or the run sets them itself.
_IRRELEVANT = {"_", "PWD", "OLDPWD", "SHLVL", "TMPDIR"}


def named_variables(submission: Path) -> dict[str, str]:
    """A word such as MODEL_ stands for every variable that starts with it."""
    words = {word for text in _texts(submission) for word in re.findall(r"\w+", text)}
    prefixes = (*LIBRARY_PREFIXES, *(word.upper() for word in words if word.endswith("_") and word.strip("_")))
    names = sorted(name for name in os.environ.keys() - _IRRELEVANT if name in words or name.startswith(prefixes))
    return {name: os.environ[name] for name in names}


def mentions(submission: Path, word: str) -> bool:
    return any(word in text for text in _texts(submission))


def named_paths(submission: Path) -> list[Path]:
    """Absolute paths in its text or in its variables, and the files directly within those that are folders."""
    texts = [*_texts(submission), *(f" {value}" for value in named_variables(submission).values())]
    paths = set()
    for written in {
        match for text in texts for match in re.findall(r"(?:(?<=[\s\"'=:])|(?<=file://)|^)~?/[\w.-]+/[\w./+@-]+", text)
    }:
        path = Path(os.path.expanduser(written))
        if not written.startswith(("/proc/", "/sys/", "/dev/")):
            paths.add(path)
            with suppress(OSError):
                paths.update(path.iterdir())
    return sorted(paths)


@cache
def _texts(submission: Path) -> list[str]:
    return [data.decode(errors="replace") for data in _text_files(submission)]


def _text_files(submission: Path) -> Iterator[bytes]:
    if not submission.is_dir():
        # Ingestion refuses a bad zip, and says why.
        with suppress(*archives.UNREADABLE), zipfile.ZipFile(submission) as archive:
            for member in archive.infolist():
                if member.filename.endswith(_TEXT_SUFFIXES) and member.file_size <= _MAX_TEXT_BYTES:
                    yield archive.read(member)
        return
    for parent, folders, names in os.walk(submission):
        if "pyvenv.cfg" in names or (parent != str(submission) and "detailed_results.html" in names):
            folders.clear()  # A virtual environment names every variable that there is, and results are no code.
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if name.endswith(_TEXT_SUFFIXES)):
            if path.is_file() and path.stat().st_size <= _MAX_TEXT_BYTES:
                yield path.read_bytes()
