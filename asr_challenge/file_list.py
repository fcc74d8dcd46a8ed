"""The files that make up this tool. Nothing else enters its wheel, a bundle, a starting kit or an image.

Organizers keep private data in their clones, so no folder is ever taken whole. files.txt has each file's path in the
repository. The demo's files also have their SHA-256, since an organizer may have put real data in their place.
The wheel's build runs this file by itself, so it imports only the standard library.
"""

import hashlib
from pathlib import Path

LIST = Path(__file__).with_name("files.txt")
PACKAGES = ("asr_challenge/", "ingestion_program/asr_ingestion/", "scoring_program/asr_scoring/")


def listed() -> dict[str, str]:
    """Each path, with its digest or nothing."""
    lines = (line.partition(" ") for line in LIST.read_text(encoding="utf-8").splitlines())
    return {name: digest for name, _, digest in lines}


def name_in_the_wheel(name: str) -> str:
    """What belongs to no package goes in a folder that mirrors the repository."""
    if not name.startswith(PACKAGES):
        return f"asr_challenge/shipped/{name}"
    return name.removeprefix("ingestion_program/").removeprefix("scoring_program/")


def what_is_wrong(path: Path, digest: str) -> str:
    """Why a listed file must not be shipped, or nothing."""
    if not path.is_file():
        return f"{path} is missing. Restore it with `git checkout`, or install asr-challenge again."
    if digest and hashlib.sha256(path.read_bytes()).hexdigest() != digest:
        return (
            f"{path} is not the demo's own file, and would be published with the tool. Move your data to a folder of "
            "its own, and restore that file with `git checkout`."
        )
    return ""
