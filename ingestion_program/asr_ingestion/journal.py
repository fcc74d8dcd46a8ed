"""Results go to disk as they come, one JSON line each, so memory stays flat and a local run can resume.

journal.jsonl                   until the run ends
<split>.predict.csv             Pass 1
<split>.partial_results.json    Pass 2
"""

import csv
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .clips import Clip

JOURNAL = "journal.jsonl"

Entry = dict[str, Any]  # What a stage keeps about one clip.


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = (folder / JOURNAL).open("a+b")
        self._offsets: dict[tuple[str, str, str], int] = {}
        self.started = time.monotonic()
        elapsed = offset = self._file.seek(0)
        for line in self._file:
            try:
                entry = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:  # The run was killed in mid-line.
                break
            self._offsets[entry["stage"], entry["split"], entry["id"]] = offset
            offset, elapsed = offset + len(line), entry["elapsed_s"]
        self._file.truncate(offset)
        self.started -= elapsed  # The time limit covers all of a resumed run.

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self.started

    def forgive(self, seconds: float) -> None:
        """Time that a busy machine has cost does not count against the limit."""
        self.started += seconds

    def has(self, stage: str, clip: Clip) -> bool:
        return (stage, clip.split, clip.id) in self._offsets

    def add(self, stage: str, clip: Clip, result: Entry) -> None:
        entry = {"stage": stage, "split": clip.split, "id": clip.id, "elapsed_s": self.elapsed_s, "result": result}
        self._offsets[stage, clip.split, clip.id] = self._file.seek(0, os.SEEK_END)
        self._file.write(json.dumps(entry, ensure_ascii=False).encode() + b"\n")
        self._file.flush()

    def result(self, stage: str, clip: Clip) -> Entry:
        self._file.seek(self._offsets[stage, clip.split, clip.id])
        result: Entry = json.loads(self._file.readline())["result"]
        return result

    def write_predictions(self, split: str, clips: Iterable[Clip]) -> None:
        with (self.folder / f"{split}.predict.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("id", "raw_hypos"))
            writer.writerows((clip.id, self.result("pass1", clip)["text"]) for clip in clips)

    def write_partials(self, split: str, clips: Iterable[Clip]) -> None:
        with (self.folder / f"{split}.partial_results.json").open("w", encoding="utf-8") as file:
            for number, clip in enumerate(clips):
                record = json.dumps(self.result("pass2", clip), ensure_ascii=False)
                file.write(f"{',' if number else '{'}\n{json.dumps(clip.id)}: {record}")
            file.write("\n}\n")
