"""The competition as its bundle has it, unpacked."""

import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from ...competition import Competition
from ...store.ledger import WORKER_DATA_LEDGER, digest
from ..bundle import Built
from ..schema import Document, Phase, Task

LABEL, DATA_LABEL = "sha256", "worker-data"
DEMO_MARK = " (demo data)"


@dataclass(frozen=True)
class Wanted:
    competition: Competition
    bundle: Path
    folder: Path
    data_mark: str  # Names the workers' data. Empty if they need none.

    @classmethod
    def unpack(cls, built: Built, folder: Path) -> "Wanted":
        with zipfile.ZipFile(built.bundle) as archive:
            archive.extractall(folder)
        mark = f" {DATA_LABEL}:{digest(built.worker_data / WORKER_DATA_LEDGER)[:8]}" if built.worker_data else ""
        mark = DEMO_MARK if built.is_demo else mark
        return cls(built.competition, built.bundle, folder, mark)

    @cached_property
    def document(self) -> Document:
        return Document.model_validate(yaml.safe_load((self.folder / "competition.yaml").read_bytes()))

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def task_of(self, phase: Phase) -> Task:
        return next(task for task in self.document.tasks if task.index == phase.tasks[0])

    def label(self, name: str) -> str:
        """How the name of a dataset with these contents starts. Codabench tells nothing else about them."""
        is_references = any(name == task.reference_data for task in self.document.tasks)
        return f"{name} {LABEL}:{digest(self.folder / name)[:16]}{self.data_mark if is_references else ''}"
