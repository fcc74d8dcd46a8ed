"""Looks around as the scoring program would: at its packages, the disk, and the data folder, which it only reads.

python3 survey.py EXPECTED.json    prints a Survey as one line of JSON
"""

from __future__ import annotations

import csv
import hashlib
import io
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import TypedDict

INVENTORY = "written-by-asr-challenge"
_WAV_HEADER_BYTES = 44
_FILES_AT_ONCE = 16  # A network disk takes milliseconds over each.


class Expected(TypedDict):
    folder: str
    splits: list[str]
    audio: bool
    onsets: bool


class AudioReport(TypedDict):
    files: int
    missing: int
    cut_short: int


class DataReport(TypedDict):
    instead: list[str] | None  # If the competition's folder is absent, what the data folder does hold.
    has_inventory: bool
    closed: list[str]
    missing: list[str]
    changed: list[str]
    audio: dict[str, AudioReport]


class Survey(TypedDict):
    packages: dict[str, str]
    free_bytes: int
    data: DataReport | None


def survey_data(data: Path, expected: Expected) -> DataReport:
    report = DataReport(instead=None, has_inventory=False, closed=[], missing=[], changed=[], audio={})
    folder = data / expected["folder"]
    try:
        os.stat(os.path.join(folder, "."))  # The dot makes it enter the folder.
    except PermissionError:
        report["closed"].append(folder.name)
        return report
    except OSError:
        report["instead"] = sorted(os.listdir(data)) if os.access(data, os.R_OK) else ["files that cannot be listed"]
        return report
    digests = _inventory(folder)
    report["has_inventory"] = bool(digests)
    for split in expected["splits"]:
        _read_whole(folder, f"reference/manifest/{split}.csv", digests, report)
        if expected["onsets"]:
            _read_whole(folder, f"reference/manifest/{split}_streaming.csv", digests, report)
        if expected["audio"] and (manifest := _read_whole(folder, f"input/manifest/{split}.csv", digests, report)):
            _survey_audio(folder, split, manifest, report)
    return report


def _inventory(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / INVENTORY).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _read_whole(folder: Path, name: str, digests: dict[str, str], report: DataReport) -> bytes | None:
    """None, and an entry in the report, unless the file is as it was bundled."""
    try:
        contents = (folder / name).read_bytes()
    except PermissionError:
        report["closed"].append(f"{folder.name}/{name}")
    except OSError:
        report["missing"].append(name)
    else:
        if contents and (not digests or digests.get(name) == hashlib.sha256(contents).hexdigest()):
            return contents
        report["changed"].append(name)
    return None


def _survey_audio(folder: Path, split: str, manifest: bytes, report: DataReport) -> None:
    try:
        rows = list(csv.DictReader(io.StringIO(manifest.decode(), newline="")))
        paths = [folder / "input" / row["audio_filepath"] for row in rows]
        samples = [int(row["samples"]) for row in rows]
    except (ValueError, KeyError, TypeError, csv.Error):
        report["changed"].append(f"input/manifest/{split}.csv")
        return
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        states = list(pool.map(_state_of, paths, samples))
    if "closed" in states:
        report["closed"].append(f"{folder.name}/input/audio/{split}")
    report["audio"][split] = AudioReport(
        files=len(states), missing=states.count("missing"), cut_short=states.count("cut short")
    )


def _state_of(audio: Path, samples: int) -> str:
    """It is opened and measured, and none of it is read."""
    try:
        with audio.open("rb", buffering=0) as file:
            return "cut short" if file.seek(0, os.SEEK_END) < _WAV_HEADER_BYTES + 2 * samples else "whole"
    except PermissionError:
        return "closed"
    except OSError:
        return "missing"


def main() -> None:
    expected = json.loads(Path(sys.argv[1]).read_bytes())
    survey = Survey(
        packages={each.metadata["Name"]: each.version for each in metadata.distributions() if each.metadata["Name"]},
        free_bytes=shutil.disk_usage("/").free,
        data=survey_data(Path("/app/data"), expected) if expected else None,
    )
    print(json.dumps(survey))


if __name__ == "__main__":
    main()
