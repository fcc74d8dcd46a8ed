"""For `check` and `pack`: takes from a run what only this computer would give it, and finds what it took anyway."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import Distribution, distributions
from pathlib import Path

from asr_ingestion.interface import INGESTION_PACKAGE, opened_files, remove

from .submitted_text import named_paths, named_variables

_IN_THE_IMAGE = ("numpy", "pip", "setuptools", "wheel", "torch", "torchaudio", "torchvision")
# These say how to reach the network or the GPU from here, and give a model nothing that a worker lacks.
_OF_THIS_SYSTEM = re.compile(
    r"PATH|HOME|USER|SHELL|TERM|LANG|LC_\w+|LD_\w+|(?i:\w+_proxy)|(PIP|UV|SSL|CUDA|XDG|OPENBLAS)_\w+|\w+_CA_BUNDLE"
    r"|HF_ENDPOINT|HF_HUB_(?!CACHE|OFFLINE)\w+"
)
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/run", "/var/lib", "/var/cache", "/nix", "/snap")


def without_the_users_variables(variables: Mapping[str, str], submission: Path) -> dict[str, str]:
    own = {name for name in named_variables(submission) if not _OF_THIS_SYSTEM.fullmatch(name)}
    return {name: value for name, value in variables.items() if name not in own}


def link_the_images_packages(folders: Sequence[str], target: Path) -> None:
    """Makes `target` a view of these folders of packages with only numpy, pip and torch in it, and what those need."""
    installed: dict[str, Distribution] = {}
    for each in distributions(path=list(folders)):
        installed.setdefault(_key(each.metadata["Name"] or ""), each)
    remove(target)
    target.mkdir()
    pending = list(_IN_THE_IMAGE)
    while pending:
        if package := installed.pop(_key(pending.pop()), None):
            pending += (re.split(r"[^\w.-]", need)[0] for need in package.requires or () if "extra" not in need)
            names = {file.parts[0] for file in package.files or ()} | {_key(package.name)}
            for name in names - {"..", "__pycache__"}:
                if (source := Path(str(package.locate_file(name)))).exists() and not (target / name).is_symlink():
                    (target / name).symlink_to(source)


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def files_from_outside(record: Path, submission: Path, pythons: Iterable[Path]) -> list[Path]:
    """This computer's files that the model opened, or that setup opened and the submission names.

    Where opening cannot be watched, those that the submission names and that exist.
    """
    named = set(named_paths(submission))
    opened = [Path(path) for path, in_setup in opened_files(record) if not in_setup or _is_within(Path(path), named)]
    usual = [
        each.resolve() for each in (*map(Path, _SYSTEM_FOLDERS), Path(sys.base_prefix), INGESTION_PACKAGE, *pythons)
    ]
    candidates = opened if record.exists() else named
    return sorted({path for path in candidates if path.is_file() and not _is_within(path.resolve(), usual)})


def _is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))
