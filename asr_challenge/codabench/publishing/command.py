"""The steps of `publish`, in order."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from asr_scoring.interface.messages import InputError

from ... import assets
from ...display import Display, confirm, plain
from ..api.addresses import Address
from ..api.connection import Connection, NoAnswer
from ..api.login import log_in, open_as_organizer
from ..api.replies import LiveCompetition, Queue
from ..bundle import Built, build_bundle
from ..record.shared import Record
from ..worker_folder import worker_folder, write_worker_folder
from . import exposure, identity, own_workers, result_pages, workers
from .changes import Changes, patch_competition
from .kit_test import try_the_kit
from .wanted import Wanted

_EARLIER_SCORES = (
    "Runs that have ended keep their earlier scores, on the leaderboard and in the choice of finalists. If this change "
    "affects a score, `fetch` them and `rescore` them with --competition {competition} --to {url}"
)


@dataclass(frozen=True)
class Request:
    competition: str
    data: Path | None  # None for the demo.
    public_data: bool
    out: Path
    server: str
    to: Address | None
    new: bool
    yes: bool
    dry_run: bool
    draft: bool
    accept_exposed_queue: bool
    wait_s: float
    key: Path | None


def publish(request: Request) -> bool:
    """Says whether all was done that was asked for."""
    connection, user = log_in(request.server, Display().say)
    with Display() as display:
        built = build_bundle(
            request.competition,
            request.data or assets.DEMO_DATA,
            request.public_data,
            request.out,
            display,
            to_publish=True,
        )
    _say(*built.about_the_data, *(f"Note: {note}" for note in built.notes))
    with TemporaryDirectory(dir=request.out) as folder:
        wanted = Wanted.unpack(built, Path(folder))
        return _Publisher(request, connection, user, built, wanted).run()


def _say(*lines: str) -> None:
    for line in lines:
        print(plain(line), flush=True)


@dataclass(frozen=True)
class _Publisher:
    request: Request
    connection: Connection
    user: str
    built: Built
    wanted: Wanted

    def run(self) -> bool:
        request, connection = self.request, self.connection
        if request.to:
            live: LiveCompetition | None = open_as_organizer(connection, self.user, request.to)
        else:
            live = identity.find(connection, self.wanted, request.new)
        if live:
            own_workers.require_a_way_on(connection, live, self.built.plan, request.key)
        queue = workers.find_queue(connection, self.wanted, live)
        changes = self._changes_to(live) if live else None
        if changes and not request.data and not changes.is_on_the_demo_data:
            raise InputError(
                f"Give --data. Without it, the data of {self._url(changes.live)} would be replaced by the demo's."
            )
        has_changes = self._show_plan(changes, queue)
        if request.dry_run:
            return True
        if live and live.published and has_changes and not confirm("It is public. Make these changes?", request.yes):
            _say("Nothing was changed. --yes makes the changes without asking.")
            return False
        if not queue and workers.needs_a_queue(live):
            queue = workers.make_queue(connection, self.wanted)
        may_change_scores = bool(changes and changes.may_change_scores)
        workers_need_files = not changes or not changes.live.published or changes.changes_the_workers
        live = self._bring_in_line(changes, queue)
        settings, record = self._write_for_the_workers(live, queue)
        if live.published and not self._is_safe_or_accepted(live):
            return False
        if workers_need_files:
            _say(*workers.instructions(self.wanted, self.built, settings))
        if may_change_scores and own_workers.has_submissions(connection, live, of_participants=True):
            _say(_EARLIER_SCORES.format(url=self._url(live), competition=self.wanted.competition.argument))
        kit = try_the_kit(connection, self.user, self.wanted, live, request.wait_s, record)
        if live.published and not request.draft:
            _say(f"It is public: {self._url(live)}")
            succeeded = kit != "failed"
        elif kit == "failed" or request.draft:
            succeeded = self._keep_private(live, kit != "failed")
        else:
            succeeded = self._make_public(live, is_tested=kit == "passed")
        self._show_results_pages(self._read(live.id))
        return succeeded

    def _write_for_the_workers(self, live: LiveCompetition, queue: Queue | None) -> tuple[Path | None, Record | None]:
        if not self.built.plan:
            return workers.write_settings(self.wanted, queue) if queue and queue.broker_url else None, None
        record = own_workers.open_record(self.connection, self.user, live, queue)
        own_workers.send_the_plan(record, self.built.plan)
        folder = worker_folder(self.request.out, self.wanted.competition.name)
        write_worker_folder(folder, self.wanted.competition, record.access)
        return folder, record

    def _changes_to(self, live: LiveCompetition) -> Changes:
        may_lift = result_pages.can_lift_hide_output(self.connection, live)
        # A draft keeps what it has, since a visitor's refusal says nothing there.
        is_lifted = may_lift or (may_lift is None and not live.published and not live.hides_output)
        return Changes(self.connection, self.wanted, live, hide_output=not is_lifted)

    def _show_results_pages(self, live: LiveCompetition) -> None:
        """The starting kit's run may be the first submission, or the competition may have become public."""
        changes = self._changes_to(live)
        if changes.hide_output != live.hides_output:
            with Display() as display:
                changes.apply(display)
            _say(result_pages.RESTORED if changes.hide_output else result_pages.LIFTED)
        elif changes.hide_output and result_pages.can_lift_hide_output(self.connection, live) is None:
            _say(f"Note: {result_pages.UNKNOWN}")

    def _show_plan(self, changes: Changes | None, queue: Queue | None) -> bool:
        makes_a_queue = not queue and workers.needs_a_queue(changes.live if changes else None)
        lines = ["A private queue is made for it."] if makes_a_queue else []
        if not changes:
            title = self.wanted.document.title
            _say(f"{title} is new on {self.connection.server}. It is uploaded as a draft that only you see.", *lines)
            return True
        changes.compare()
        if queue and (not changes.live.queue or changes.live.queue.id != queue.id):
            lines.append(f"It is put on the queue {queue.name}.")
        lines += changes.lines
        url = self._url(changes.live)
        _say(f"Changes to {url}:" if lines else f"{url} is as the file says.", *(f"- {line}" for line in lines))
        return bool(lines)

    def _bring_in_line(self, changes: Changes | None, queue: Queue | None) -> LiveCompetition:
        with Display() as display:
            if not changes:
                id_ = identity.import_bundle(self.connection, self.wanted, display)
                Changes(self.connection, self.wanted, self._read(id_)).label_imported_zips()
                changes = Changes(self.connection, self.wanted, self._read(id_))
                changes.compare()
            if changes.lines:
                changes.apply(display)
        if queue and (not changes.live.queue or changes.live.queue.id != queue.id):
            patch_competition(self.connection, changes.live, {"queue": queue.id})
        return self._read(changes.live.id)

    def _make_public(self, live: LiveCompetition, is_tested: bool) -> bool:
        if not self._is_safe_or_accepted(live):
            return False
        untested = "" if is_tested else "No worker has run the starting kit yet. "
        audio = ", with its test audio," if any(phase.public_data for phase in live.phases) else ""
        if not confirm(f"{untested}Make the competition{audio} public?", self.request.yes):
            return self._keep_private(live, succeeded=True)
        live = self._set_published(live, True)
        try:
            if not self._is_safe_or_accepted(live):
                return False
        except BaseException:  # It must not stay up unchecked.
            self._set_published(live, False)
            raise
        _say(f"It is public: {self._url(live)}")
        return True

    def _keep_private(self, live: LiveCompetition, succeeded: bool) -> bool:
        self._set_published(live, False)
        _say(f"It is a draft: {self._url(live)}", "To make it public, publish again and answer yes, or add --yes.")
        return succeeded

    def _is_safe_or_accepted(self, live: LiveCompetition) -> bool:
        if self.built.plan or not (self.built.is_private or exposure.is_exposed(self.connection, live)):
            return True
        if self.request.accept_exposed_queue:
            exposure.note_acceptance(self.connection, live)
        if exposure.was_accepted(self.connection, live):
            if live.published:
                _say("Note: others can send your workers a job, as you have accepted.")
            return True
        self._set_published(live, False)
        outcome = "has been taken down" if live.published else "stays a draft"
        _say(f"The competition {outcome}: {self._url(live)}", exposure.EXPLANATION)
        return False

    def _set_published(self, live: LiveCompetition, published: bool) -> LiveCompetition:
        """The request is a toggle, so it is never repeated without a look at its effect."""
        for _ in range(3):
            if (live := self._read(live.id)).published == published:
                return live
            with suppress(NoAnswer):
                self.connection.post(f"competitions/{live.id}/toggle_publish/")
        raise InputError(f"Codabench did not change whether {self._url(live)} is published. Check it on its site.")

    def _read(self, id_: int) -> LiveCompetition:
        return self.connection.read(LiveCompetition, f"competitions/{id_}/")

    def _url(self, live: LiveCompetition) -> str:
        return Address(self.connection.server, live.id).url
