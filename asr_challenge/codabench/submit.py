"""`asr-challenge submit`: from a folder to a verdict, and to the leaderboard."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, number
from asr_scoring.interface.reading import label_key

from .. import archives
from ..display import Display, one_line, plain, print_table
from ..store.temporary import temporary_folder
from ..submission import packing
from . import entering
from .api.addresses import Address
from .api.connection import Connection, Refused
from .api.login import log_in, open_competition
from .api.replies import CANCELLED, FINISHED, LiveCompetition, Organization, Phase, Submission
from .result_page import Shown, read_result_page

_ENTRY_FILES = ("model.py", "transcripts.txt")


@dataclass(frozen=True)
class Request:
    submission: Path
    address: Address
    team: str | None  # Empty to enter alone.
    again: bool
    wait: bool
    allowed_secrets: Sequence[str]


def submit(request: Request) -> str:
    """Returns the verdict, or nothing if it was not waited for."""
    with temporary_folder() as folder:
        path = _zipped(request, folder)
        connection, user = log_in(request.address.server, Display().say)
        live = open_competition(connection, request.address)
        id_ = _enter(request, connection, user, live, path)
    if not request.wait:
        print("Give the same command without --no-wait to get its verdict.")
        if live.board_is_by_choice:
            print("That also puts it on the leaderboard. It counts only if it is there by the deadline.")
        return ""
    with Display() as display:
        try:
            result = entering.follow(connection, id_, live.columns, display)
        except KeyboardInterrupt:
            display.say("The submission goes on. Give the same command to follow it; that sends nothing again.")
            raise
    verdict = report(connection, request.address, live, result)
    if verdict == "accepted" and live.board_is_by_choice:
        _put_on_the_board(connection, live, result)
    return verdict


def _zipped(request: Request, folder: Path) -> Path:
    path = packing.as_zip(request.submission, folder, request.allowed_secrets)
    try:
        with zipfile.ZipFile(path) as archive:
            names = [Path(name.replace("\\", "/")) for name in archive.namelist()]
    except archives.UNREADABLE:
        raise InputError(f"{path} is not a whole zip. Give the submission's folder, or a zip of it.") from None
    if not any(name.name.lower() in _ENTRY_FILES and len(name.parts) <= 2 for name in names):
        raise InputError(f"{request.submission} has neither model.py nor transcripts.txt at its top.")
    return path


def _enter(request: Request, connection: Connection, user: str, live: LiveCompetition, path: Path) -> int:
    if live.participant_status != "approved":
        advice = {
            "pending": "The organizers have yet to approve you.",
            "denied": "The organizers have turned you down.",
        }
        status = advice.get(live.participant_status or "", f"Register at {request.address.url}, under My Submissions.")
        raise InputError(f"{user} cannot submit to this competition. {status}")
    file_name, phase = entering.name_for(request.submission.resolve().stem, path), live.open_phase
    # After the deadline, an entry that was made in time can still be followed.
    searched = [phase] if phase else [each for each in live.phases if not each.auto_migrate_to_this_phase]
    earlier = [each for one in searched for each in entering.entered_as(connection, one, user, file_name)]
    if not request.again and (same := next(filter(entering.still_counts, earlier), None)):
        print(f"You have submitted these files already, as submission {same.id}. --again sends them once more.")
        if request.team is not None:
            print("A submission's team cannot be changed. If it is wrong, add --again, or tell the organizers.")
        return same.id
    if not phase:
        raise InputError(_why_closed(live))
    entering.require_room(connection, phase)
    team = _team(connection, request.team)
    with Display() as display:
        id_ = entering.enter(connection, phase, user, path, file_name, team.id if team else None, display)
    whose = f"for the team {team.name}" if team else f"as {user}"
    print(one_line(f"Submission {id_} is in the phase {phase.name}, {whose}. {_what_is_left(phase)}".strip()))
    return id_


def _why_closed(live: LiveCompetition) -> str:
    phases = [phase for phase in live.phases if not phase.auto_migrate_to_this_phase]
    if coming := next((phase for phase in phases if phase.status == "Next"), None):
        return f"No phase is open. {coming.name} starts at {coming.start:%Y-%m-%d %H:%M} UTC."
    deadline = f" at {phases[-1].end:%Y-%m-%d %H:%M} UTC" if phases and phases[-1].end else ""
    return f"The competition takes no more entries. The deadline has passed{deadline}."


def _team(connection: Connection, wanted: str | None) -> Organization | None:
    if wanted == "":
        return None
    own = list(connection.each(Organization, "users/participant_organizations/"))
    fitting = [each for each in own if wanted is None or label_key(each.name) == label_key(wanted)]
    if len(fitting) > 1 or (wanted and not fitting):
        names = first_few(each.name for each in own) or "none"
        raise InputError(f"Choose your team with --team, or give --alone. Your organizations on Codabench: {names}.")
    return fitting[0] if fitting else None


def _what_is_left(phase: Phase) -> str:
    limits = (
        (phase.max_submissions_per_day, phase.used_submissions_per_day, "today"),
        (phase.max_submissions_per_person, phase.used_submissions_per_person, "in all"),
    )
    left = [f"{max(0, most - used - 1)} {when}" for most, used, when in limits if most and phase.has_max_submissions]
    return f"You have left: {', '.join(left)}." if left else ""


def report(connection: Connection, address: Address, live: LiveCompetition, result: Submission) -> str:
    """Prints the result of a submission that is over, and returns its verdict."""
    if result.status == CANCELLED:
        print(f"Submission {result.id} was cancelled.")
        return "failed"
    shown = _results_page(connection, result)
    scores = {score.column_key: score.score for score in result.scores}
    if result.status == FINISHED and set(live.columns) <= scores.keys():
        verdict = "rejected" if shown.verdict == "rejected" or scores.get("eligible") == 0 else "accepted"
        columns = sorted(live.leaderboards[0].columns, key=lambda column: column.index)
        print_table(
            [each.title for each in columns], [[number(scores[each.key], each.precision) for each in columns]], ()
        )
    else:
        verdict = "failed" if shown.verdict == "failed" else "organizer_error"
        if shown.verdict not in ("failed", "organizer_error"):
            shown.lines[:] = ["The worker gave no result. This is not the submission's fault; tell the organizers."]
    print(plain("\n".join([f"Verdict: {verdict}", *shown.lines, f"Details: {address.result_page(result.id)}"])))
    return verdict


def _results_page(connection: Connection, result: Submission) -> Shown:
    try:
        return read_result_page(connection.get(f"submissions/{result.id}/get_detail_result/"), connection.say)
    except Refused as error:
        if error.status != 403:
            raise
    hidden = "This server hides the results page. Ask the organizers to run `asr-challenge publish`, which opens it."
    return Shown("" if result.status == FINISHED else "failed", [hidden])


def _put_on_the_board(connection: Connection, live: LiveCompetition, result: Submission) -> None:
    if not result.on_leaderboard and "Multiple" not in live.leaderboards[0].submission_rule:
        print("The leaderboard holds one entry for each user. To make it this one, add it under My Submissions.")
        return
    if not result.on_leaderboard:
        connection.post(f"submissions/{result.id}/submission_leaderboard_connection/", repeatable=True)
    print("It is on the leaderboard.")
