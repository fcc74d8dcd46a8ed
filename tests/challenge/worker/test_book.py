"""What a record's notes add up to, with no server or broker."""

import random
import shutil
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

from asr_challenge.codabench.record.access import read_access
from asr_challenge.codabench.record.book import MAX_ORGANIZER_ERRORS, Book
from asr_challenge.codabench.record.notes import (
    Admission,
    Again,
    Board,
    Plan,
    PlannedPhase,
    Receipt,
    Rescoring,
    RunId,
    Start,
    Ticket,
)
from asr_challenge.codabench.record.shared import Record
from asr_scoring import Settings
from asr_scoring.program import ScoringJob
from conftest import TESTS, cli

DEADLINE = datetime(2030, 1, 10, tzinfo=UTC)
FINAL = DEADLINE + timedelta(seconds=1)


class Notes(list):
    def __init__(self, rule="Force_Best", kind="track1", most=0, most_a_day=0):
        shared = {"max_submissions": most, "max_submissions_per_day": most_a_day, "ingestion": None}
        shared["scoring"] = ScoringJob(settings=Settings(kind=kind), splits=["test1"], digests={})
        phases = [
            PlannedPhase(
                name="Feedback", start=DEADLINE - timedelta(days=9), end=DEADLINE, takes_entries=True, **shared
            ),
            PlannedPhase(name="Final", start=FINAL, end=None, takes_entries=False, **shared),
        ]
        names = {"version": "", "image": "", "data_folder": "", "data_digest": ""}
        super().__init__([Plan(**names, submission_rule=rule, max_failed_runs=2, phases=phases)])
        self._ids = count(1)

    @property
    def book(self):
        return Book(self)

    def enter(self, user, hours=-1, seen=None, again=None, phase=0, worker="a"):
        """`hours` and `seen` count from the deadline. `again` is the ticket whose upload it has."""
        id_, entered = next(self._ids), DEADLINE + timedelta(hours=hours)
        ticket = Ticket(
            worker=worker,
            id=id_,
            secret="",
            run=RunId(phase, again.run.upload if again else f"upload{id_}"),
            user=user,
            is_organizers=user == "organizer",
            team=None,
            file_name="starting-kit-test-1.zip",
            entered=entered,
            seen=entered if seen is None else DEADLINE + timedelta(hours=seen),
            digest=None if again else "digest",
        )
        self.append(ticket)
        return self.book.tickets[id_]

    def finish(self, run, cer=None, latency=0, verdict=None, heard=True, worker="a"):
        scores = {} if cer is None else {"cer": cer, "wer": cer, "latency_ms": latency}
        blank = dict.fromkeys(("competition", "user", "digest", "cause", "outputs"), "")
        blank |= {"at": DEADLINE, "seen": DEADLINE, "submission": 0, "files": {}}
        verdict, attempt = verdict or ("accepted" if scores else "failed"), self.book.run(run).attempt
        self.append(
            Receipt(
                worker=worker, run=run, attempt=attempt, verdict=verdict, heard_test_audio=heard, scores=scores, **blank
            )
        )

    def scored(self, user, cer, latency=0, **options):
        ticket = self.enter(user)
        self.finish(ticket.run, cer, latency, **options)
        return ticket

    def begin_the_final(self, *on_the_board):
        self.append(Board(phase=1, start=FINAL, submissions=[each.id for each in on_the_board]))


def test_the_deadline_holds_whatever_codabench_says():
    notes = Notes()
    assert notes.enter("ann", hours=-24 * 10).refusal == "early"
    assert notes.enter("organizer", hours=-24 * 10).refusal is None
    assert notes.enter("ann", hours=0, seen=0.1).refusal is None
    assert notes.enter("ann", hours=30 / 3600).refusal == "late"
    backdated = notes.enter("ann", hours=-1, seen=5)
    assert backdated.refusal == "unconfirmed" and backdated.run not in notes.book.unfinished()

    notes.append(Admission(run=backdated.run, entered=backdated.entered))
    notes.append(backdated.model_copy(update={"id": 99, "refusal": None}))
    assert backdated.run in notes.book.unfinished()


def test_the_limits_count_what_is_waiting_and_not_what_has_failed():
    notes = Notes(most=3, most_a_day=2)
    first, second, third = (notes.enter("ann") for _ in range(3))
    assert (first.refusal, second.refusal, third.refusal) == (None, None, "over the daily limit")
    assert notes.enter("bob").refusal is None and notes.enter("ann", again=first).refusal is None
    notes.finish(first.run, heard=False)
    assert [notes.enter("ann", hours).refusal for hours in (-1, -30, -60)] == [None, None, "over the limit"]


def test_runs_that_fail_after_hearing_test_audio_are_bounded():
    notes = Notes()
    for heard in False, False, False, True, True:
        ticket = notes.enter("ann")
        assert ticket.refusal is None
        notes.finish(ticket.run, heard=heard)
    assert notes.enter("ann").refusal == "too many failures" and notes.enter("bob").refusal is None


def test_an_organizer_error_is_run_again_so_often_and_then_waits_for_a_repair():
    notes = Notes()
    good, ticket = notes.scored("ann", 10), notes.enter("ann")
    notes.begin_the_final(good)
    for _ in range(MAX_ORGANIZER_ERRORS):
        assert notes.book.unfinished() == [ticket.run] and notes.book.outcome(ticket) is None
        notes.finish(ticket.run, verdict="organizer_error")
    assert not notes.book.unfinished() and notes.book.undecided(0) == [ticket]

    notes.append(Again(run=ticket.run, attempt=notes.book.run(ticket.run).attempt))
    notes.finish(ticket.run, 5)
    assert notes.book.unfinished() == [RunId(1, ticket.run.upload)]


def test_the_first_start_and_the_first_receipt_count():
    notes = Notes()
    ticket = notes.enter("ann")
    notes += (Start(worker=name, run=ticket.run, attempt=0, at=DEADLINE) for name in "ba")
    assert notes.book.run(ticket.run).start.worker == "b"
    notes.finish(ticket.run, 10, worker="b")
    notes.finish(ticket.run, 1)
    repeat = notes.enter("ann", again=ticket, worker="c")
    assert notes.book.outcome(repeat).scores["cer"] == 10
    assert notes.book.run(ticket.run).reporters == {ticket.id: "b", repeat.id: "c"}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("Force_Best", [1]), ("Force_Last", [3]), ("Add", [2]), ("Add_And_Delete_Multiple", [0, 1, 2])],
)
def test_each_rule_has_its_finalists(rule, expected):
    notes = Notes(rule, "track2")
    entries = [notes.scored("ann", *point) for point in ((20, 100), (10, 300), (30, 400), (25, 500))]
    notes.scored("ann", 1, 1, verdict="rejected")
    kit = notes.scored("organizer", 50)
    assert not notes.book.unfinished()

    notes.begin_the_final(entries[2])

    assert notes.book.unfinished() == [RunId(1, each.run.upload) for each in (*(entries[n] for n in expected), kit)]


def test_test2_cannot_be_probed():
    notes = Notes()
    worse, best = notes.scored("ann", 20), notes.scored("ann", 10)
    assert notes.enter("ann", phase=1).refusal == "early"
    assert notes.book.outcome(notes.enter("ann", again=best, phase=1)) is None and not notes.book.unfinished()
    notes.begin_the_final(worse)
    assert notes.enter("ann", hours=1, phase=1).refusal == "late"
    assert notes.book.outcome(notes.enter("ann", hours=1, again=worse, phase=1)) == "not a finalist"
    assert notes.enter("organizer", hours=1, again=best, phase=1).refusal == "an organizer's"
    assert notes.book.unfinished() == [RunId(1, best.run.upload)]


def test_a_rescoring_chooses_the_finalists_again():
    notes = Notes()
    worse, _ = notes.scored("ann", 20), notes.scored("ann", 10)
    notes.append(Rescoring(runs=[(worse.run, "accepted", {"cer": 5, "wer": 5})]))
    assert notes.book.finalists(0, []) == [worse]


@pytest.mark.parametrize("seed", range(20))
def test_no_order_of_events_gives_a_user_more_than_the_limit_or_a_late_finalist(seed):
    chance, notes = random.Random(seed), Notes(most=3)
    for _ in range(40):
        if (waiting := notes.book.unfinished()) and chance.random() < 0.4:
            notes.finish(chance.choice(waiting), chance.choice([None, chance.uniform(0, 50)]), heard=False)
        else:
            notes.enter(chance.choice(["ann", "bob"]), hours=chance.uniform(-5, 1))
    for run in notes.book.unfinished():
        notes.finish(run, chance.uniform(0, 50))
    book = notes.book
    for user in "ann", "bob":
        own = [each for each in book.entries.values() if each.user == user and book.outcome(each).scores]
        assert len(own) <= 3 and all(each.entered <= DEADLINE for each in own)
        assert min(own, key=lambda each: book.outcome(each).scores["cer"]) in book.finalists(0, [])


def test_the_stored_record_opens_and_its_runs_pass_their_receipts():
    fetched = shutil.copytree(TESTS / "stored/format3/fetched", "fetched")
    record = Record(read_access(TESTS / "stored/format3"), Path(fetched, ".asr-challenge-record"), print)
    receipts = {run.receipt.user: run.receipt for run in record.book.runs.values()}
    assert {user: each.scores for user, each in receipts.items()} == {"ann": {"wer": 50}, "bob": {"wer": 12.5}}
    assert record.outputs(receipts["bob"])["scores.json"] == Path("fetched/bob-22/scores.json").read_bytes()
    assert "no receipt" not in cli("rank", fetched, status=0).text
