"""The zip that participants start from: a working submission, and this tool at the version that the workers have."""

import hashlib
import io
import zipfile
from base64 import urlsafe_b64encode
from functools import cache
from importlib.metadata import metadata
from pathlib import Path

import yaml

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import __version__

from .. import archives, assets, file_list
from ..archives import Members, write_members
from ..competition import KEY, Competition
from ..submission.files import TOOL_FOLDER

WHEEL = f"{TOOL_FOLDER}/asr_challenge-{__version__}-py3-none-any.whl"
SETTINGS = f"{TOOL_FOLDER}/competition.yaml"


def organizers_own(competition: Competition, name: str) -> Path | None:
    """A zip of that name beside the competition file, unless it is one that an earlier bundle had."""
    path = competition.path.parent / name
    return path if path.is_file() and not (archives.is_ours(path) and _has_the_tool(path)) else None


def _has_the_tool(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return SETTINGS in archive.namelist()


def unpacked_kit(path: Path, folder: Path) -> dict[str, Path]:
    try:
        with zipfile.ZipFile(path) as archive:
            extracted = [Path(archive.extract(member, folder)) for member in archive.infolist() if not member.is_dir()]
    except archives.UNREADABLE:
        raise InputError(f"The starting kit {path} is not a whole zip without a password.") from None
    return {each.relative_to(folder).as_posix(): each for each in extracted}


def stock_kit(competition: Competition, blank_lines: int | None) -> Members:
    """`blank_lines` replaces the demo's transcripts.txt with one that fits another test list."""
    kind = competition.options.traits
    kit: dict[str, Path | bytes] = {**assets.own_files(f"starting_kit/{kind.name}/")}
    for other in kind.other_kits:
        kit |= {
            f"{other}/{name}": path for name, path in assets.own_files(f"starting_kit/{kind.name}_{other}/").items()
        }
    if blank_lines is not None:
        kit["transcripts.txt"] = b"\n" * blank_lines
    return kit


def tool_for(competition: Competition, test_hours: float) -> Members:
    """Every kit gets these, since the pages tell participants to use them."""
    return {WHEEL: wheel(), SETTINGS: settings_for(competition, {"test_hours": float(f"{test_hours:.3g}")})}


def settings_for(competition: Competition, defaults: dict[str, object]) -> bytes:
    """All that `run`, `check` and `score` take from a competition file."""
    given = {
        key: value for key, value in competition.document[KEY].items() if key not in competition.options.PAGE_TEXTS
    }
    document = {
        "docker_image": competition.image,
        KEY: {**defaults, **given},
        "phases": [
            {key: phase[key] for key in ("splits", "ranked_on") if key in phase}
            for phase in competition.document["phases"]
        ],
    }
    return yaml.safe_dump(document, sort_keys=False).encode()


@cache
def wheel() -> bytes:
    """Made from the files that are running, since an installed tool has no source tree to build from."""
    members = {file_list.name_in_the_wheel(name): path.read_bytes() for name, path in assets.own_files().items()}
    installed = metadata("asr-challenge")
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
    packed = io.BytesIO()
    write_members(packed, members)
    return packed.getvalue()


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
