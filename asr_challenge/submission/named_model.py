"""`hf:NAME` in place of a submission: the Track 1 kit, with the name of a model on the Hugging Face Hub."""

import re
from pathlib import Path

from filelock import FileLock

from asr_scoring.interface.messages import InputError, quoted
from asr_scoring.interface.settings import Kind

from .. import assets
from ..cache import cache

PREFIX = "hf:"


def submission_for(argument: Path, kind: Kind) -> Path:
    """Any other argument is the submission itself. A name keeps its folder, and so its packages and downloads."""
    if not argument.as_posix().startswith(PREFIX):
        return argument
    name = argument.as_posix().removeprefix(PREFIX)
    if not re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", name, re.ASCII):
        raise InputError(
            f"{quoted(name)} is not a model's name, such as openai/whisper-base. For a model in a folder, copy the "
            "Track 1 starting kit, and put that folder in it as `weights`."
        )
    if kind.streams or not kind.runs_code:
        raise InputError(f"A model that is named with {PREFIX} takes whole recordings. Add --competition track1.")
    files = {file: path.read_bytes() for file, path in assets.own_files("starting_kit/track1/").items()}
    files["model_name.txt"] = f"{name}\n".encode()
    folder = cache() / "named" / name.replace("/", "--")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "lock"):
        for file, contents in files.items():
            if not (folder / file).is_file() or (folder / file).read_bytes() != contents:  # A run may be reading it.
                (folder / file).write_bytes(contents)
    return folder
