"""The zip that participants start from: a working submission, and this tool at the version that the workers have."""

import hashlib
import io
from base64 import urlsafe_b64encode
from functools import cache
from importlib.metadata import metadata
from pathlib import Path

import yaml

from asr_ingestion.interface import INGESTION_PACKAGE
from asr_scoring.interface import SCORING_PACKAGE, __version__

from .. import COMMAND_PACKAGE, assets
from ..archives import Members, write_members
from ..competition import KEY, Competition
from ..programs import contents
from ..submitted_files import TOOL_FOLDER

WHEEL = f"{TOOL_FOLDER}/asr_challenge-{__version__}-py3-none-any.whl"
SETTINGS = f"{TOOL_FOLDER}/competition.yaml"
_SHIPPED_FOLDERS = ("competitions", "reference_data", "starting_kit", "docker")
_SHIPPED_FILES = ("competition.yaml", "Dockerfile", "ingestion_program/metadata.yaml", "scoring_program/metadata.yaml")


def starting_kit(competition: Competition, blank_lines: int | None) -> Members:
    """`blank_lines` replaces the demo's transcripts.txt with one that fits another test list."""
    kind = competition.options.traits
    kit: dict[str, Path | bytes] = {**contents(assets.STARTING_KITS / kind.name)}
    for other in kind.other_kits:
        kit |= contents(assets.STARTING_KITS / f"{kind.name}_{other}", f"{other}/")
    if blank_lines is not None:
        kit["transcripts.txt"] = b"\n" * blank_lines
    return {**kit, WHEEL: _wheel(), SETTINGS: _settings(competition)}


def _settings(competition: Competition) -> bytes:
    """All that `run`, `check` and `score` take from a competition file."""
    document = {
        "docker_image": competition.image,
        KEY: {
            key: value for key, value in competition.document[KEY].items() if key not in competition.options.PAGE_TEXTS
        },
        "phases": [{"splits": splits} for splits in competition.phase_splits],
    }
    return yaml.safe_dump(document, sort_keys=False).encode()


@cache
def _wheel() -> bytes:
    """Made from the files that are running, since an installed tool has no source tree to build from."""
    files = {name: assets.ROOT / name for name in _SHIPPED_FILES}
    for name in _SHIPPED_FOLDERS:
        files |= contents(assets.ROOT / name, f"{name}/")
    files = {f"{COMMAND_PACKAGE.name}/shipped/{name}": path for name, path in files.items()}
    for package in COMMAND_PACKAGE, INGESTION_PACKAGE, SCORING_PACKAGE:
        files |= contents(package, f"{package.name}/")
    members, installed = {name: path.read_bytes() for name, path in files.items()}, metadata("asr-challenge")
    needs = [
        each
        for each in installed.get_all("Requires-Dist", [])
        if "extra ==" not in each or "prepare" in each.split(";")[1]
    ]
    fields = ["Metadata-Version: 2.1", "Name: asr-challenge", f"Version: {__version__}", "License: MIT"]
    fields += [f"Requires-Python: {installed['Requires-Python']}", "Provides-Extra: prepare"]
    information = {
        "METADATA": [*fields, *(f"Requires-Dist: {each}" for each in sorted(needs))],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: asr-challenge", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "asr-challenge = asr_challenge.cli:main"],
    }
    folder = f"asr_challenge-{__version__}.dist-info"
    members |= {f"{folder}/{name}": "\n".join([*lines, ""]).encode() for name, lines in information.items()}
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in sorted(members.items())]
    members[f"{folder}/RECORD"] = "".join([*record, f"{folder}/RECORD,,\n"]).encode()
    wheel = io.BytesIO()
    write_members(wheel, members)
    return wheel.getvalue()


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
