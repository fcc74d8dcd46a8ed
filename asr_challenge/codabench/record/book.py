"""What a record's notes add up to: which entries were let in, which are finalists, and what is left to run.

It follows from the notes and their order alone, so every worker and the organizer come to the same answers.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from asr_scoring.interface.settings import METRICS

from ...ranking.frontier import is_beaten
from ...store.provenance import KIT_TEST
from .notes import Admission, Again, Board, Health, Note, Plan, Receipt, Refusal, Rescoring, RunId, Start, Ticket

MAX_ORGANIZER_ERRORS = 3  # In a row, for one run.
# A participant can change Codabench's time of a submission. So it counts only for one that a worker has seen by then.
LONGEST_DELAY = timedelta(minutes=10)


@dataclass
class Run:
    attempt: int = 0
    errors: int = 0
    start: Start | None = None  # Of the present attempt.
    receipt: Receipt | None = None
    tickets: list[Ticket] = field(default_factory=list)  # Those that were not refused.
    reporters: dict[int, str] = field(default_factory=dict)  # The worker that is to show each of them the receipt.

    @property
    def is_settled(self) -> bool:
        """Whether it has a result that is the submission's own doing."""
        return bool(self.receipt and self.receipt.verdict != "organizer_error")


class Book:
    def __init__(self, notes: Iterable[Note]) -> None:
        self.plans: list[Plan] = []
        self.tickets: dict[int, Ticket] = {}
        self.runs: dict[RunId, Run] = defaultdict(Run)
        self.entries: dict[RunId, Ticket] = {}  # The ticket that brought each upload in.
        self.admissions: dict[RunId, datetime] = {}
        self.health: dict[str, str] = {}
        self.boards: list[Board] = []
        self._by_user: dict[tuple[int, str], list[Ticket]] = defaultdict(list)
        for note in notes:
            self._take(note)

    @property
    def plan(self) -> Plan:
        return self.plans[-1]

    def run(self, id_: RunId) -> Run:
        return self.runs.get(id_) or Run()

    def _take(self, note: Note) -> None:
        match note:
            case Plan():
                self.plans.append(note)
            case Ticket() if note.id not in self.tickets:
                self._take_ticket(note.model_copy(update={"refusal": note.refusal or self.refusal_of(note)}))
            case Start() if note.attempt == self.run(note.run).attempt:
                self.runs[note.run].start = self.run(note.run).start or note
            case Receipt() if note.attempt == self.run(note.run).attempt and not self.run(note.run).receipt:
                self._take_receipt(note)
            case Again() if note.attempt == self.run(note.run).attempt:
                self.runs[note.run] = Run(note.attempt + 1, tickets=self.run(note.run).tickets)
            case Rescoring():
                for id_, verdict, scores in note.runs:
                    if receipt := self.run(id_).receipt:
                        self.runs[id_].receipt = receipt.model_copy(update={"verdict": verdict, "scores": scores})
            case Admission():
                self.admissions[note.run] = note.entered
            case Board():
                self.boards.append(note)
            case Health():
                self.health[note.worker] = note.problem

    def _take_ticket(self, ticket: Ticket) -> None:
        self.tickets[ticket.id] = ticket
        if ticket.refusal:
            return
        if ticket.digest and ticket.run not in self.entries:
            self.entries[ticket.run] = ticket
            self._by_user[ticket.run.phase, ticket.user].append(ticket)
        run = self.runs[ticket.run]
        run.tickets.append(ticket)
        if run.receipt:
            run.reporters[ticket.id] = ticket.worker

    def _take_receipt(self, receipt: Receipt) -> None:
        run = self.runs[receipt.run]
        run.errors += receipt.verdict == "organizer_error"
        if receipt.verdict == "organizer_error" and run.errors < MAX_ORGANIZER_ERRORS:
            run.attempt, run.start = run.attempt + 1, None
        else:
            run.receipt, run.reporters = receipt, {ticket.id: receipt.worker for ticket in run.tickets}

    def refusal_of(self, ticket: Ticket) -> Refusal | None:
        """For a new ticket, by the notes so far."""
        phase = self.plan.phases[ticket.run.phase]
        if ticket.is_organizers:
            return None if phase.takes_entries else "an organizer's"
        if not phase.takes_entries and self.entry_of(ticket.run):  # It runs nothing, and only waits for an outcome.
            return None
        if ticket.seen < phase.start:
            return "early"
        if not phase.takes_entries:
            return "late"
        if ticket.run in self.entries:  # It is being run again, which shows the same result and costs nothing.
            return None
        if phase.end and ticket.entered > phase.end:
            return "late"
        if phase.end and ticket.seen > phase.end + LONGEST_DELAY and ticket.run not in self.admissions:
            return "unconfirmed"
        counted = [each for each in self._by_user[ticket.run.phase, ticket.user] if not self._has_failed(each.run)]
        if 0 < phase.max_submissions <= len(counted):
            return "over the limit"
        if 0 < phase.max_submissions_per_day <= sum(each.entered.date() == ticket.entered.date() for each in counted):
            return "over the daily limit"
        return "too many failures" if self.has_failed_too_often(ticket) else None

    def _has_failed(self, id_: RunId) -> bool:
        receipt = self.run(id_).receipt
        return bool(receipt and not receipt.scores)

    def has_failed_too_often(self, ticket: Ticket) -> bool:
        """The way in which a run fails can tell its owner a little about the test audio."""
        receipts = filter(None, (self.run(each.run).receipt for each in self._by_user[ticket.run.phase, ticket.user]))
        failures = sum(each.verdict == "failed" and each.heard_test_audio for each in receipts)
        return not ticket.is_organizers and failures >= self.plan.max_failed_runs

    def entry_phase(self, phase: int) -> int:
        """The phase itself, or for a final the one whose entries it runs."""
        return max(number for number in range(phase + 1) if self.plan.phases[number].takes_entries)

    def entry_of(self, id_: RunId) -> Ticket | None:
        return self.entries.get(RunId(self.entry_phase(id_.phase), id_.upload))

    def is_on_time(self, entry: Ticket) -> bool:
        """By the deadline as it is now."""
        end = self.plan.phases[entry.run.phase].end
        return not end or entry.entered <= end

    def board_at_the_start_of(self, final: int) -> list[int] | None:
        start = self.plan.phases[final].start
        return next((each.submissions for each in self.boards if (each.phase, each.start) == (final, start)), None)

    def undecided(self, phase: int) -> list[Ticket]:
        """The participants' on-time entries that have no result yet."""
        own = (each for each in self.entries.values() if each.run.phase == phase and not each.is_organizers)
        return [each for each in own if self.is_on_time(each) and not self.run(each.run).is_settled]

    def finalists(self, phase: int, on_the_board: Collection[int]) -> list[Ticket]:
        """The entries that go on from a phase, or can win in it. A user who has one undecided has none yet."""
        chosen = {self.tickets[id_].run for id_ in on_the_board if id_ in self.tickets}
        waiting, rule = {each.user for each in self.undecided(phase)}, self.plan.submission_rule
        found = []
        for user in dict.fromkeys(each.user for each in self.entries.values() if not each.is_organizers):
            scored = [each for each in self._by_user[phase, user] if self.is_on_time(each) and self._scores(each)]
            accepted = list(filter(self._is_accepted, scored))
            if user in waiting:
                continue
            if "Multiple" in rule:  # A rejected entry that its owner chose goes on, since a rule may be waived.
                latency = self.plan.phases[phase].scoring.settings.traits.latency
                points = [(self._losses(each)[0], self._scores(each).get(latency, 0)) for each in accepted]
                best = [accepted[points.index(point)] for point in points if not is_beaten(point, points, tie_ms=0)]
                found += [each for each in scored if each.run in chosen or each in best]
            elif accepted:
                by_choice = [each for each in accepted if each.run in chosen and rule.startswith("Add")]
                found.append(accepted[-1] if rule == "Force_Last" else min(by_choice or accepted, key=self._losses))
        return found

    def _is_accepted(self, entry: Ticket) -> bool:
        receipt = self.run(entry.run).receipt
        return bool(receipt and receipt.verdict == "accepted")

    def _scores(self, entry: Ticket) -> dict[str, float]:
        receipt = self.run(entry.run).receipt
        return receipt.scores if receipt else {}

    def _losses(self, entry: Ticket) -> list[float]:
        rates = self.plan.phases[entry.run.phase].scoring.settings.traits.rates
        return [METRICS[name].loss(self._scores(entry)[name]) for name in rates]

    def finalists_of(self, final: int) -> list[Ticket]:
        """None until it has begun."""
        board = self.board_at_the_start_of(final)
        return [] if board is None else self.finalists(self.entry_phase(final), board)

    def baseline(self, phase: int) -> Ticket | None:
        """The starting kit's latest run."""
        kits = [each for each in self.entries.values() if each.is_organizers and each.file_name.startswith(KIT_TEST)]
        return next((each for each in reversed(kits) if each.run.phase == phase and self._scores(each)), None)

    def unfinished(self) -> list[RunId]:
        """Those that are waiting or running, in the order in which to run them."""
        wanted = list(self.entries)
        for number, phase in enumerate(self.plan.phases):
            if not phase.takes_entries and self.board_at_the_start_of(number) is not None:
                entries = filter(None, (*self.finalists_of(number), self.baseline(self.entry_phase(number))))
                wanted += (RunId(number, each.run.upload) for each in entries)
        return [id_ for id_ in wanted if not self.run(id_).receipt]

    def outcome(self, ticket: Ticket) -> Receipt | Refusal | None:
        """What Codabench is to show for a submission. None until that is known."""
        final, entry = ticket.run.phase, self.entry_of(ticket.run)
        if known := ticket.refusal or self.run(ticket.run).receipt:
            return known
        if self.plan.phases[final].takes_entries or self.board_at_the_start_of(final) is None:
            return None
        may_be_one = entry in self.finalists_of(final) or any(
            each.user == ticket.user for each in self.undecided(self.entry_phase(final))
        )
        return None if may_be_one else "not a finalist"

    def name_of(self, id_: RunId) -> str:
        """That of its folder. A final run for which Codabench made no submission goes by its original."""
        entry, tickets = self.entry_of(id_), self.run(id_).tickets
        assert entry
        return tickets[0].name if tickets else f"{entry.name}-in-phase-{id_.phase}"
