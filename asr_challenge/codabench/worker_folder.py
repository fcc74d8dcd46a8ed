"""<out>/<competition>_worker: all that one of our own workers needs. It holds the key and the private data."""

from pathlib import Path

from asr_scoring.interface.messages import InputError

from .. import assets
from ..competition import Competition
from ..store.output_folder import Destination
from . import starting_kit
from .record.access import ACCESS, Access

DATA = "data"
SETTINGS = "competition.yaml"


def worker_folder(out: Path, competition_name: str) -> Path:
    return out / f"{competition_name}_worker"


def write_worker_folder(folder: Path, competition: Competition, access: Access) -> None:
    """Beside the data, which `build_bundle` has put there."""
    with Destination(folder, folder).writing(outdated=["*.whl"]) as staged:
        access.write(staged)
        (staged / SETTINGS).write_bytes(
            starting_kit.settings_for(competition, {"data_folder": competition.data_folder})
        )
        (staged / Path(starting_kit.WHEEL).name).write_bytes(starting_kit.wheel())
        for name, path in assets.own_files("asr_challenge/worker/service/").items():
            (staged / name).write_bytes(path.read_bytes())


def find_worker_folder(name: str | None) -> Path | None:
    """`name` is such a folder, or a competition that was published from this one. Without it, the only one here."""
    places = [Path(name), worker_folder(Path("dist"), Path(name).stem)] if name else [Path(), *Path("dist").glob("*")]
    found = [place for place in places if (place / ACCESS).is_file()]
    if len(found) > 1 and not name:
        raise InputError(f"Say which competition to serve, as in --competition {found[0]}.")
    return found[0] if found else None
