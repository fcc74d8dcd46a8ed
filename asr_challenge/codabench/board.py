"""Writes rescored runs' scores to the leaderboard."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from asr_scoring.interface.messages import InputError

from ..display import Display, confirm, print_table
from ..ranking.entry import DECIMALS
from ..store.provenance import read_provenance
from ..store.run import read_run
from .api.addresses import Address
from .api.login import log_in, open_as_organizer
from .api.replies import Score, Submission
from .record.notes import Rescoring, RunId
from .record.survey import open_record


class BoardWriter:
    """It logs in when it is made, so that a wrong address is found before minutes of rescoring."""

    def __init__(self, address: Address, key: Path | None) -> None:
        self._connection, user = log_in(address.server, Display().say)
        self._address, self._live = address, open_as_organizer(self._connection, user, address)
        self._record = open_record(address, self._live, key)

    def write(self, folders: Sequence[Path], yes: bool) -> bool:
        """Says whether the board now has the folders' scores."""
        edits = self._edits(folders)
        if not edits:
            self._tell_the_workers(folders)
            print("Codabench has these scores already.")
            return True
        rows = [(name, score.column_key, f"{score.score:g}", f"{new:g}") for name, score, new in edits]
        print_table(["Run", "Column", "On Codabench", "New"], rows, left=(0, 1))
        if not confirm(f"Write these {len(edits):,} scores to {self._address.url}?", yes):
            print("Nothing was written to Codabench. --yes writes without asking.")
            return False
        self._tell_the_workers(folders)
        with Display() as display:
            for _, score, new in display.track(edits, "Writing scores"):
                self._connection.patch(f"submission_scores/{score.id}/", {"score": f"{new:.{DECIMALS}f}"})
        print(
            f"Scores written: {len(edits):,}. Each run's page of detailed results there still shows its first scoring."
        )
        return True

    def _tell_the_workers(self, folders: Iterable[Path]) -> None:
        """They choose the finalists by the record's scores."""
        if not self._record:
            return
        changed = []
        for folder in folders:
            known = read_provenance(folder)
            if known and known.receipt and known.competition == self._address.url and (folder / "scores.json").exists():
                id_, verdict = RunId(known.phase_number, known.upload), read_run(folder).metrics["verdict"]
                receipt, scores = self._record.book.run(id_).receipt, json.loads((folder / "scores.json").read_bytes())
                if receipt and (receipt.verdict, receipt.scores) != (verdict, scores):
                    changed.append((id_, verdict, scores))
        if changed:
            self._record.add(Rescoring(runs=changed))

    def _edits(self, folders: Iterable[Path]) -> list[tuple[str, Score, float]]:
        own = {
            (provenance.id, provenance.phase_number): folder
            for folder in folders
            if (provenance := read_provenance(folder)) and provenance.competition == self._address.url
        }
        if not own:
            raise InputError(f"None of these runs was fetched from {self._address.url}, so no score was written.")
        edits = []
        for phase in self._live.phases:
            for submission in self._connection.each(Submission, "submissions/", phase=phase.id):
                if (folder := own.get((submission.id, phase.index))) and (folder / "scores.json").exists():
                    new = json.loads((folder / "scores.json").read_bytes())
                    edits += [
                        (folder.name, score, new[score.column_key])
                        for score in submission.scores
                        if abs(new.get(score.column_key, score.score) - score.score) > 10**-DECIMALS
                    ]
        return edits
