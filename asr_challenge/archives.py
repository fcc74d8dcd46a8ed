"""Zips whose bytes depend on nothing but their contents.

Nothing is compressed. Builds of Python compress differently, and audio, which is most of a zip, would hardly shrink.
"""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

Members = Mapping[str, Path | str | bytes]  # A text is a path.
# What zipfile raises for a zip that is damaged, has a password, or is compressed in a way that it does not know.
UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def write_zip(path: Path, members: Members) -> Path:
    with path.open("wb") as file:
        write_members(file, members)
    return path


def write_members(target: IO[bytes], members: Members) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name, source in sorted(members.items()):
            member = zipfile.ZipInfo(name)  # Dated 1980.
            member.create_system, member.external_attr = 3, 0o100644 << 16
            if isinstance(source, bytes):
                archive.writestr(member, source)
            else:
                member.file_size = os.path.getsize(source)  # Tells zipfile whether it needs 64-bit sizes.
                with open(source, "rb") as file, archive.open(member, "w") as packed:
                    shutil.copyfileobj(file, packed)
        archive.comment = _signature(archive)


def is_ours(path: Path) -> bool:
    """Whether write_zip made it, and no file in it has been added, removed or changed since."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _signature(archive)
    except (OSError, *UNREADABLE):
        return False


def _signature(archive: zipfile.ZipFile) -> bytes:
    members = [(member.filename, member.file_size, member.CRC) for member in archive.infolist()]
    return f"Written by asr-challenge: {hashlib.sha256(ascii(members).encode()).hexdigest()}".encode()
