"""Splits and the workers' data become folders, which must be the same on the organizer's computer as on a worker."""

import re

from asr_scoring.interface.messages import first_few, quoted

from ..competition import Competition
from ..problems import Problems

_DEVICE_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³])(\..*)?", re.IGNORECASE)


def check_folder_names(competition: Competition, data_folder: str | None, problems: Problems) -> None:
    """On every system, so that a competition that one organizer can build, another can too."""
    splits = competition.splits
    for name in filter(_is_forbidden_on_windows, splits):
        problems.add(f"{competition.path}: Windows allows no folder named {quoted(name)}. Rename that split.")
    if data_folder and _is_forbidden_on_windows(data_folder):
        problems.add(
            f"{competition.path}: Windows allows no folder named {quoted(data_folder)}. Set another data_folder."
        )
    in_lower_case = [name.lower() for name in splits]
    if alike := [name for name in splits if in_lower_case.count(name.lower()) > 1]:
        problems.add(
            f"{competition.path}: the splits {first_few(alike)} differ only in letter case, and so are read from the "
            "same manifest. Spell each split in one way."
        )


def _is_forbidden_on_windows(name: str) -> bool:
    """Other forbidden characters are in no valid name. Windows drops a dot at the end."""
    return bool(_DEVICE_ON_WINDOWS.fullmatch(name)) or name.endswith(".")
