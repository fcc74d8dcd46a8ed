"""The two programs as a worker gets them: their files, their data, and the settings.json that each reads."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from asr_ingestion.interface import Job, Place
from asr_scoring.interface.scoring import ScoringJob

from . import assets
from .competition import Options
from .data import dataset
from .display import Display

Program = Literal["ingestion", "scoring"]
SETTINGS = "settings.json"


def program_files(program: Program) -> dict[str, Path]:
    return assets.own_files(f"{program}_program/")


def shared_language(options: Options, splits: Iterable[str]) -> str | None:
    languages = {options.of_split(split).language or "en" for split in splits}
    return languages.pop() if len(languages) == 1 else None


def job_json(job: Job | ScoringJob) -> bytes:
    return (json.dumps(asdict(job), indent=2) if isinstance(job, Job) else job.model_dump_json(indent=2)).encode()


@dataclass(frozen=True)
class ProgramData:
    """Writes splits out as the programs read them, and gives the jobs that run on some of those splits."""

    options: Options
    inputs: Path  # Ingestion's folder.
    references: Path  # Scoring's.
    _input_digests: dict[str, str] = field(default_factory=dict)
    _reference_digests: dict[str, str] = field(default_factory=dict)

    def write(self, splits: Iterable[dataset.Split], display: Display, copy_audio: bool) -> None:
        for split in splits:
            self._reference_digests[split.name] = dataset.write_references(split, self.options.scoring, self.references)
            if split.seconds:  # Its audio has been read.
                self._input_digests[split.name] = dataset.write_input(split, self.inputs, display.track, copy_audio)

    def ingestion_job(self, splits: Sequence[str], place: Place) -> Job:
        options = self.options
        return Job(
            streams=options.traits.streams,
            splits=list(splits),
            digests={name: self._input_digests[name] for name in splits},
            time_limit_s=options.seconds_a_split,
            hang_s=options.hang_seconds,
            load_s=options.load_seconds,
            workers=options.workers,
            memory_mb=options.memory_mb,
            allow_network=options.allow_network,
            device="gpu" if options.on_gpus else "cpu",
            language=shared_language(options, splits),
            place=place,
        )

    def scoring_job(self, splits: Sequence[str], uploaded: Sequence[str] = (), **more: Any) -> ScoringJob:
        """`uploaded` has the splits that a file of transcripts covers, if those are more."""
        digests = {name: self._reference_digests[name] for name in uploaded or splits}
        return ScoringJob(
            **{"settings": self.options.scoring, **more}, splits=list(splits), uploaded=list(uploaded), digests=digests
        )
