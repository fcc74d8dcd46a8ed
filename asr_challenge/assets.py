"""Where the competitions, demo data and starting kits are: in the wheel's `shipped` folder, or the checkout's root."""

from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import KINDS

from . import COMMAND_PACKAGE, file_list

_IS_INSTALLED = (COMMAND_PACKAGE / "shipped").is_dir()
ROOT = COMMAND_PACKAGE / "shipped" if _IS_INSTALLED else COMMAND_PACKAGE.parent
DEMO_DATA = ROOT / "reference_data"
STARTING_KITS = ROOT / "starting_kit"
COMPETITIONS = {kind.name: ROOT / kind.competition_file for kind in KINDS.values()}


def own_files(folder: str = "") -> dict[str, Path]:
    """The tool's files within a folder of the repository, such as `docker/`, by their names in that folder."""
    found = {}
    for name, digest in file_list.listed().items():
        if name.startswith(folder):
            path = COMMAND_PACKAGE.parent / (file_list.name_in_the_wheel(name) if _IS_INSTALLED else name)
            if problem := file_list.what_is_wrong(path, digest):
                raise InputError(problem)
            found[name.removeprefix(folder)] = path
    return found


def demo_digests() -> set[str]:
    return set(filter(None, file_list.listed().values()))
