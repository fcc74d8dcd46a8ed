"""What a Codabench worker hands to scoring, and which part of it can be trusted.

Version 1.25 copies the submission into ingestion's output before ingestion starts, which then empties that folder.
The worker records both exit codes in res/metadata. Scoring does not see the submission itself.

Later versions show the submission to scoring, and may copy it over res/ after ingestion. So any file in res/ that the
submission also has is the submission's, res/metadata included.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .documents import RECORD
from .errors import InputError, first_few
from .result import NotScored

# Where ingestion puts a second copy of its output, if the submission has files of the same names.
SPARE_COPY = "results-*"
UNFINISHED = "The ingestion program did not finish. Submit again, and tell the organizers if it happens twice."


@dataclass(frozen=True)
class Handover:
    res: Path
    submission: Path | None  # None on Codabench 1.25, and in a local run.

    def refuse_own_command(self) -> None:
        if not self.submission and self._exit_code("exitCode") is not None:
            message = "The submission has its own command, which is not allowed. Remove its metadata file."
            raise NotScored("failed", "submission", message)

    def ingestion_output(self, splits: Iterable[str]) -> Path:
        """The folder in which the record and each split's results are the ingestion program's own."""
        if not self.submission:
            # Ingestion exits with 0 when it has finished its record. Otherwise one that is there may be shipped.
            if (self.res / "metadata").exists() and self._exit_code("ingestionExitCode") != "0":
                if self._was_running_submitted_code():
                    raise NotScored("failed", "ingestion", "The ingestion program was killed.", cause="ended")
                raise NotScored("organizer_error", "ingestion", UNFINISHED)
            return self.res
        for folder in self.res.glob(SPARE_COPY):
            if not os.path.lexists(self.submission / folder.name):
                return folder
        names = [RECORD, *(f"{split}.{kind}" for split in splits for kind in ("predict.csv", "partial_results.json"))]
        if shipped := [name for name in names if os.path.lexists(self.submission / name)]:
            message = f"The submission has files with the names of the run's own results. Remove {first_few(shipped)}."
            raise NotScored("failed", "submission", message)
        return self.res

    def transcripts(self) -> Path:
        """At the top, or in the one folder that a zip wraps everything in."""
        for pattern in ("*", "*/*"):
            paths = (self.submission or self.res).glob(pattern)
            found = [path for path in paths if path.name.lower() == "transcripts.txt" and not path.is_symlink()]
            if len(found) == 1:
                return found[0]
        raise InputError("It must hold one file named transcripts.txt, and none named metadata or metadata.yaml.")

    def _was_running_submitted_code(self) -> bool:
        """Ingestion records that beforehand. A submission that ships such a record only fails itself."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return bool(json.loads((self.res / RECORD).read_bytes())["status"] == "failed")
        return False

    def _exit_code(self, key: str) -> str | None:
        """From the flat YAML that the worker writes."""
        path = self.res / "metadata"
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        found = re.search(rf"\b{key}:[ \t]*([^\s,}}]*)", text)
        return found[1] if found and found[1] not in ("null", "~", "") else None
