"""The two programs as Codabench gets them: their files, and the settings.json that each reads."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from asr_ingestion.interface import Job, Place

from . import assets
from .competition import Options

Program = Literal["ingestion", "scoring"]

_FILE_MANAGERS_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


def is_clutter(path: Path) -> bool:
    """Whether macOS or Windows put this file in its folder unasked."""
    return path.name in _FILE_MANAGERS_FILES or path.name.startswith("._")


def program_files(program: Program) -> dict[str, Path]:
    return assets.own_files(f"{program}_program/")


def shared_language(options: Options, splits: Iterable[str]) -> str | None:
    languages = {options.of_split(split).language or "en" for split in splits}
    return languages.pop() if len(languages) == 1 else None


def ingestion_job(options: Options, digests: Mapping[str, str], place: Place) -> Job:
    return Job(
        streams=options.traits.streams,
        splits=list(digests),
        digests=dict(digests),
        time_limit_s=options.seconds_a_split,
        hang_s=options.hang_seconds,
        load_s=options.load_seconds,
        workers=options.workers,
        memory_mb=options.memory_mb,
        allow_network=options.allow_network,
        device="gpu" if options.on_gpus else "cpu",
        language=shared_language(options, digests),
        place=place,
    )


def job_json(job: Job) -> bytes:
    return json.dumps(asdict(job), indent=2).encode()
