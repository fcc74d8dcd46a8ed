"""Whether a folder of runs is complete. A ranking of only some of them would pay the best of those.

.asr-challenge-runs.json    the state of each run that `fetch`, `rescore` or `sweep` meant the folder to have

A command marks its runs as missing before it changes any, so being killed at any moment leaves the truth.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import to_nfc
from asr_scoring.interface.settings import Strict

from .output_folder import write_whole

INDEX = ".asr-challenge-runs.json"

# A run that is awaited has yet to be made by a worker, and a ranking without it is provisional.
# A run that is dropped is no longer waited for. A folder that was rescored from this one has to learn that too.
State = Literal["done", "missing", "awaited", "dropped"]


class _Index(Strict):
    format: Literal[3] = 3
    runs: dict[str, State]


def states_in(folder: Path) -> dict[str, State]:
    """Empty for a folder that none of those commands wrote. A run whose folder has been removed is missing."""
    if not (path := folder / INDEX).exists():
        return {}
    try:
        states = _Index.model_validate_json(path.read_bytes()).runs
    except ValidationError:
        raise InputError(f"{path} is damaged, or is from a later version of asr-challenge.") from None
    present = {to_nfc(each.parent.name) for each in folder.glob("*/metrics.json")}
    return {name: "missing" if state == "done" and name not in present else state for name, state in states.items()}


def states_around(runs: Iterable[Path]) -> dict[Path, dict[str, State]]:
    """For each folder that one of these paths is, or lies in."""
    folders = {folder for path in runs if path.is_dir() for folder in (path.resolve(), path.resolve().parent)}
    return {folder: states for folder in sorted(folders) if (states := states_in(folder))}


def mark(folder: Path, states: Mapping[str, State], drop_the_rest: bool = False) -> None:
    """The folder must be locked. With `drop_the_rest`, no run but these is waited for any more."""
    earlier = states_in(folder)
    if drop_the_rest:
        earlier = {name: "done" if state == "done" else "dropped" for name, state in earlier.items()}
    write_whole(folder / INDEX, _Index(runs={**earlier, **states}).model_dump_json(indent=1).encode())
