"""worker.json: a competition's key, and all else that is needed to reach its record and its queue."""

import hashlib
import os
from pathlib import Path
from typing import Literal

from cryptography.fernet import Fernet
from pydantic import Field, ValidationError

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import Strict

from ...cache import state_folder
from ..api.addresses import Address

ACCESS = "worker.json"


class Access(Strict):
    format: Literal[3] = 3
    server: str
    competition: int
    account: str  # The organizer among whose files the record is.
    token: str = Field(repr=False)
    key: str = Field(default_factory=lambda: Fernet.generate_key().decode(), repr=False)
    broker_url: str = Field(repr=False)

    @property
    def address(self) -> Address:
        return Address(self.server, self.competition)

    def write(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        part = folder / f".{ACCESS}.part"
        with open(part, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(self.model_dump_json(indent=2))
        part.replace(folder / ACCESS)


def read_access(path: Path) -> Access:
    """From the file, or the folder that holds it."""
    try:
        return Access.model_validate_json((path / ACCESS if path.is_dir() else path).read_bytes())
    except ValidationError:
        raise InputError(f"{path} is not a whole {ACCESS} from `asr-challenge publish`. Copy it again.") from None


def folder_for(address: Address) -> Path:
    """Where this computer keeps what it has of a competition."""
    return state_folder() / f"competition-{address.competition}-{hashlib.sha256(address.url.encode()).hexdigest()[:8]}"


def kept_access(address: Address, given: Path | None) -> Access | None:
    """`given` is the file of --key, which is kept for later commands."""
    if given:
        if (access := read_access(given)).address.url != address.url:
            raise InputError(f"{given} is the key of {access.address.url}, and not of {address.url}.")
        access.write(folder_for(address))
    return read_access(folder_for(address)) if (folder_for(address) / ACCESS).exists() else None


def lacks_the_key(address: Address) -> InputError:
    return InputError(
        f"The results of {address.url} are sealed, and this computer lacks their key. Copy {ACCESS} from one of its "
        f"workers, or from the organizer who published it, and add --key {ACCESS} once."
    )
