"""What a fetch has found, on either kind of worker."""

from collections import Counter
from dataclasses import dataclass, field

from asr_scoring.interface.messages import first_few

from ...store.provenance import LATE, Provenance
from ..api.connection import Connection
from ..api.replies import Board, LiveCompetition, Organization

_MAX_BOARD_PAGES = 1000


@dataclass
class Fetched:
    runs: dict[str, Provenance] = field(default_factory=dict)  # By folder name.
    downloaded: int = 0
    put_on_the_board: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        phases = Counter(each.phase for each in sorted(self.runs.values(), key=lambda each: each.phase_number))
        counts = ", ".join(f"{count:,} in {phase}" for phase, count in phases.items()) or "none"
        lines = [f"Runs: {counts}. Downloaded now: {self.downloaded:,}."]
        if self.put_on_the_board:
            lines.append(f"Migrated runs that were added to the leaderboard: {self.put_on_the_board:,}.")
        if late := [name for name, each in self.runs.items() if each.late]:
            lines.append(f"{LATE}, and so unable to win: {first_few(late)}.")
        if self.unfinished:
            lines.append(f"Not finished yet: {first_few(self.unfinished)}. Fetch again before you rank.")
        return [*lines, *(f"Note: {note}" for note in self.notes), *(f"Problem: {each}" for each in self.problems)]


def teams_on_the_boards(connection: Connection, live: LiveCompetition) -> dict[int, Organization]:
    """By submission. Codabench names a submission's team nowhere else."""
    teams: dict[int, Organization] = {}
    for phase in live.phases:
        query: dict[str, int] = {}
        for page in range(2, _MAX_BOARD_PAGES):
            board = connection.read(Board, f"phases/{phase.id}/get_leaderboard/", **query)
            teams |= {row.id: row.organization for row in board.submissions if row.organization}
            if not board.next:
                break
            query = {"page": page}
    return teams
