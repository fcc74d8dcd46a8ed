"""Whether the phases can do without hide_output.

On Codabench 1.25 they cannot: without it, anyone can download the code and logs of an entry on the leaderboard.
Later versions show those only to the entry's owner. But there hide_output also hides the results page, which is the
only place where a participant learns why a run failed. No reply gives the version, so this asks as a visitor.
"""

from ..api.connection import Connection, Refused
from ..api.replies import FINISHED, LiveCompetition, Submission

LIFTED = "This server keeps entries private without hide_output. That is now off, so participants see their results."
RESTORED = "This server may show entries' code to anyone without hide_output. That is now on again."
UNKNOWN = (
    "On a Codabench after 1.25, participants cannot see why a run failed until `publish` has lifted hide_output. "
    "It needs a submission to test that this is safe, so publish again once a phase is open."
)


def can_lift_hide_output(connection: Connection, live: LiveCompetition) -> bool | None:
    """None if nothing shows it yet."""
    for phase in live.phases:
        if submission := next(connection.each(Submission, "submissions/", phase=phase.id), None):
            visitor = Connection(connection.server, connection.say)
            is_on_show = not phase.hide_output and submission.on_leaderboard and submission.status == FINISHED
            try:
                visitor.get(f"submissions/{submission.id}/{'get_details' if is_on_show else 'get_detail_result'}/")
            except Refused as refusal:
                if is_on_show:
                    return refusal.status in (401, 403, 404)
                # Version 1.25 shows every results page of a public competition, and refuses those of a draft.
                if refusal.status == 403 and (live.published or "hide output" in str(refusal)):
                    return True
                return False if phase.hide_output else None
            return False
    return None
