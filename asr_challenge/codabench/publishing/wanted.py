"""The competition as its bundle has it, unpacked."""

import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import yaml

from ...competition import Competition
from ...results.output_folder import digest
from ..schema import Document, Phase, Task

LABEL = "sha256"


@dataclass(frozen=True)
class Wanted:
    competition: Competition
    bundle: Path
    folder: Path

    @classmethod
    def unpack(cls, competition: Competition, bundle: Path, folder: Path) -> "Wanted":
        with zipfile.ZipFile(bundle) as archive:
            archive.extractall(folder)
        return cls(competition, bundle, folder)

    @cached_property
    def document(self) -> Document:
        return Document.model_validate(yaml.safe_load((self.folder / "competition.yaml").read_bytes()))

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def task_of(self, phase: Phase) -> Task:
        return next(task for task in self.document.tasks if task.index == phase.tasks[0])

    def label(self, name: str) -> str:
        """How the name of a dataset with these contents starts. Codabench tells nothing else about them."""
        return f"{name} {LABEL}:{digest(self.folder / name)[:16]}"

    @property
    def is_closed(self) -> bool:
        """Whether no phase will take another entry. Migrated runs, and those that an organizer repeats, still run."""
        ends = [phase.end for phase in self.document.phases if not phase.auto_migrate_to_this_phase]
        return all(end and end < datetime.now(UTC) for end in ends)
