"""For `check` and `pack`: only those packages of the user's Python that the workers' image has too."""

import re
from collections.abc import Sequence
from importlib.metadata import Distribution, distributions
from pathlib import Path

from asr_ingestion.interface import remove

_IN_THE_IMAGE = ("numpy", "pip", "setuptools", "wheel", "torch", "torchaudio", "torchvision")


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
