"""For runs with no receipt: which entry each goes back to, when that was made, and whether the run competes.

Codabench gives a migrated run a new id and time, no team, and no link to its original. But the two share their upload.
On version 1.25 a participant can set a submission's time, and can overwrite its upload for days afterwards. So an entry
counts as made at the later of its own time and the time at which the storage last saw its upload written.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ...store.provenance import BASELINE, KIT_TEST, LATE, ORGANIZERS_OWN, Provenance
from ..api.replies import FINISHED, LiveCompetition, Phase, Submission

NOT_ON_THE_BOARD, DELETED = "Not on the leaderboard", "Deleted from Codabench"


class Run(NamedTuple):
    submission: Submission
    phase: Phase
    upload: str
    uploaded: datetime | None
    team: str | None  # Codabench shows it only on the leaderboard.
    known: Provenance | None  # From an earlier fetch.


def trace(run: Run, earlier: Sequence[Provenance], live: LiveCompetition, url: str, track: str) -> Provenance:
    """`earlier` has the runs of the same user and upload that have lower ids."""
    submission, phase = run.submission, run.phase
    # A phase that takes entries has its own deadline, and an upload can be entered again in it.
    relatives = [each for each in earlier if phase.auto_migrate_to_this_phase or each.phase_number == phase.index]
    original = next((each for each in relatives if each.original_id), run.known)
    team = run.team or (original.team if original else None)
    original_id: int | None
    if original and original.original_id and original.original_id != submission.id:
        original_id, submitted = original.original_id, max(filter(None, (original.submitted, run.uploaded)))
    else:
        original_id = None if phase.auto_migrate_to_this_phase else submission.id
        submitted = max(filter(None, (submission.created_when, run.uploaded)))
    entry_phases = [each for each in live.phases[: live.phases.index(phase) + 1] if not each.auto_migrate_to_this_phase]
    deadline = entry_phases[-1].end
    late = original_id is None or bool(deadline and submitted > deadline)
    return Provenance(
        competition=url,
        track=track,
        id=submission.id,
        phase=phase.name,
        phase_number=phase.index,
        is_last_phase=phase == live.phases[-1],
        status=submission.status or "",
        user=submission.owner,
        team=team,
        file_name=submission.filename,
        upload=run.upload,
        uploaded=run.uploaded,
        original_id=original_id,
        submitted=submitted,
        late=late,
        set_aside=LATE if late else _why_set_aside(run, earlier, live),
    )


def _why_set_aside(run: Run, earlier: Sequence[Provenance], live: LiveCompetition) -> str:
    submission, phase = run.submission, run.phase
    if submission.owner in live.organizers:
        return BASELINE if submission.filename.startswith(KIT_TEST) else ORGANIZERS_OWN
    if phase.auto_migrate_to_this_phase:
        # Latency varies a little, so repeated runs would be so many lottery tickets.
        first = next((each for each in earlier if (each.phase_number, each.status) == (phase.index, FINISHED)), None)
        if first:
            return f"A repeat of submission {first.id}"
        # Only the leaderboard's entries migrate, so any other was entered by hand, with an old upload.
        originals = [each for each in earlier if each.phase_number < phase.index]
        is_unknown = not run.known or run.known.set_aside
        if (
            live.board_is_by_choice
            and is_unknown
            and originals
            and all(each.set_aside == NOT_ON_THE_BOARD for each in originals)
        ):
            return "Its original is not on the leaderboard"
        return ""
    is_chosen = live.board_is_by_choice or live.leaderboards[0].submission_rule == "Force_Last"
    is_eligible = all(score.score for score in submission.scores if score.column_key == "eligible")
    if is_chosen and submission.status == FINISHED and is_eligible and not submission.on_leaderboard:
        return NOT_ON_THE_BOARD
    return ""
