"""`submit` and `fetch` against the stand-in server, and a whole competition."""

import io
import shutil
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from conftest import WORDS, cli, competition_file, needs, needs_confinement, read_csv, read_json, submission
from stand_in_codabench.fixtures import at, on_both_versions, transcripts
from stand_in_codabench.site import zipped

pytestmark = [pytest.mark.long, needs("bwrap")]

MISHEARS = """
from listener import Listener

class Model(Listener):
    def answer(self, word):
        return "x" + word if word == "cobra" else word
"""


def by_hand(challenge, user, wrong=0, phase=0):
    return challenge.site.enter(user, challenge.live["phases"][phase], zipped({"transcripts.txt": transcripts(wrong)}))


def backdated(challenge, entry):
    entry["created_when"] = challenge.site.storage.written[entry["data"]["path"]] = entry["created_when"] - timedelta(
        days=2
    )
    return entry


def close(document):
    document["phases"][0]["end"], document["phases"][1]["start"] = at(seconds=-2), at(seconds=-1)


def winners(*arguments):
    cli("rank", *arguments, "--out", "ranking", status=0)
    return {row["team"]: row["systems"] for row in read_csv(Path("ranking/prizes.csv"))}


@on_both_versions
def test_submit_waits_for_the_scores_and_says_why_a_run_failed(challenge):
    challenge.open()
    challenge.site.faults.append((r"GET /api/submissions/\d+/$", (429, {}, {"Retry-After": "0"})))
    said = challenge.submit("alice", transcripts(wrong=2))
    assert all(part in said for part in ("Team Red", "2 today, 67 in all", "25.00", "Verdict: accepted"))
    assert "has 1 lines, but the test list has 8" in challenge.submit("alice", "one line\n", status=1)


@pytest.mark.parametrize("challenge", ["later"], indirect=True)
def test_submit_gives_the_scores_where_the_results_page_is_hidden(challenge):
    challenge.open()
    for phase in challenge.live["phases"]:
        phase["hide_output"] = True
    said = challenge.submit("alice", transcripts(wrong=2))
    assert "25.00" in said and "Ask the organizers to run `asr-challenge publish`" in said


def test_a_fetch_that_breaks_off_is_not_ranked(challenge):
    challenge.open()
    by_hand(challenge, "alice", wrong=2)
    better = by_hand(challenge, "bob")
    challenge.site.faults.append((f"GET /api/submissions/{better['id']}/get_details", (403, {})))
    assert "was not fetched" in challenge.fetch(status=None)
    assert f"lacks 'bob-{better['id']}'" in cli("rank", "fetched", status=2).text
    challenge.fetch()
    assert list(winners("fetched")) == ["bob"]


def test_what_would_be_refused_is_not_uploaded(challenge):
    challenge.open(edit=lambda document: document["phases"][0].update(max_submissions_per_day=1))
    by_hand(challenge, "alice")
    challenge.site.unapproved.add("bob")
    uploads = len(challenge.site.storage.files)
    assert "maximum allowed" in challenge.submit("alice", transcripts(), status=2)
    assert "yet to approve" in challenge.submit("bob", transcripts(), status=2)
    assert "Team Red" in challenge.submit("carol", transcripts(), "--team", "Blue", status=2)
    challenge.live["phases"][0]["end"] = at(minutes=-1)
    assert "deadline has passed" in challenge.submit("carol", transcripts(), status=2)
    assert len(challenge.site.storage.files) == uploads


def test_a_dropped_connection_never_spends_two_submissions(challenge):
    challenge.open()
    site = challenge.site
    site.faults += [("PUT /private", "drop the request"), ("POST /api/submissions/$", "drop the reply")]
    assert "Submission" in challenge.submit("bob", transcripts(), "--no-wait")
    assert "submitted these files already" in challenge.submit("bob", transcripts(), "--no-wait")
    assert len(site.submissions) == 1

    site.faults.append(("POST /api/submissions/$", "drop the request"))
    assert "not sent twice" in challenge.submit("bob", transcripts(), "--again", status=2)
    assert len(site.submissions) == 1


def test_a_local_submission_does_not_get_the_token(tmp_path, data, monkeypatch):
    monkeypatch.setenv("CODABENCH_TOKEN", "secrettoken")
    model = "import os\nfrom listener import Listener as Model\nprint(os.environ)\n"
    cli("run", submission(tmp_path, model=model), "--data", data, "--python", sys.executable, "--out", "out", status=0)
    log = Path("out/submission.log").read_text()
    assert "PYTHONHASHSEED" in log and "secrettoken" not in log


def test_fetch_carries_on_and_downloads_nothing_twice(challenge):
    challenge.open()
    site = challenge.site
    first, second = by_hand(challenge, "ann-27"), by_hand(challenge, "bob", wrong=1)
    site.has_a_worker = False
    waiting = by_hand(challenge, "carol")
    site.faults.append((f"/{second['id']}/get_details", (429, {}, {"Retry-After": "86400"})))
    assert "Try again later" in challenge.fetch(status=2)
    assert (Path("fetched") / f"ann-27-{first['id']}/test1.predict.csv").exists()

    said = challenge.fetch(status=1)
    assert "Downloaded now: 1." in said and f"Not finished yet: 'carol-{waiting['id']}'" in said
    site.run(waiting)
    Path(f"fetched/bob-{second['id']}/metrics.json").unlink()
    assert "Downloaded now: 2." in challenge.fetch()
    assert "Downloaded now: 0." in challenge.fetch()
    assert "Only an organizer" in challenge.as_user("bob", "fetch", challenge.url, "--out", "other", status=2)


def test_names_and_zips_from_the_server_are_untrusted(challenge, tmp_path):
    challenge.open()
    files = challenge.site.storage.files
    climbing, damaged = by_hand(challenge, "../../\n-x"), by_hand(challenge, "bob")
    path = climbing["outputs"]["scoring_result"]
    with zipfile.ZipFile(tmp_path / "scores.zip", "w") as archive:
        archive.writestr("metrics.json", zipfile.ZipFile(io.BytesIO(files[path])).read("metrics.json"))
        for name in "../../escaped.mismatches.csv", "/tmp/escaped", "submission.json", ".asr-challenge-files.json":
            archive.writestr(name, "forged")
    files[path] = (tmp_path / "scores.zip").read_bytes()
    files[damaged["outputs"]["scoring_result"]] = b"PK not a zip"

    assert f"bob-{damaged['id']} was not fetched. Its output is not a whole zip." in challenge.fetch(status=1)

    (folder,) = Path("fetched").glob("*/")
    assert read_json(folder / "submission.json")["user"] == "../../\n-x" and not list(tmp_path.rglob("escaped*"))


def test_a_late_entry_cannot_win_even_with_a_forged_time(challenge):
    challenge.open()
    site, now = challenge.site, datetime.now(UTC)
    honest, forged, late = by_hand(challenge, "alice", wrong=3), by_hand(challenge, "bob"), by_hand(challenge, "carol")
    honest["created_when"] = forged["created_when"] = site.storage.written[honest["data"]["path"]] = now - timedelta(
        days=2
    )
    challenge.live["phases"][0]["end"] = at(days=-1)

    assert f"unable to win: 'bob-{forged['id']}', 'carol-{late['id']}'" in challenge.fetch()

    assert list(winners("fetched")) == ["alice"] and "have no receipt" in cli("rank", "fetched", status=0).text
    assert list(winners("fetched", "--admit", f"carol-{late['id']}")) == ["carol"]


def test_an_entry_that_waits_for_the_organizer_is_not_cancelled(challenge):
    challenge.open(edit=lambda document: document.update(auto_run_submissions=False))
    waiting = backdated(challenge, challenge.site.enter("bob", challenge.live["phases"][0], b"", is_run=False))
    challenge.live["phases"][0]["end"] = at(minutes=-1)
    assert "Not finished yet" in challenge.fetch(status=1) and waiting["status"] == "Submitting"


def test_a_deleted_entry_and_the_organizers_own_do_not_win_and_rescoring_goes_by_id(challenge):
    challenge.open()
    _, cheat, honest = by_hand(challenge, "organizer"), by_hand(challenge, "cheat"), by_hand(challenge, "bob", wrong=2)
    challenge.fetch()
    del challenge.site.submissions[cheat["id"]]
    assert "has been deleted" in challenge.fetch() and list(winners("fetched")) == ["bob"]

    manifest = challenge.data / "manifest/test1.csv"
    header, _, *rows = manifest.read_text().splitlines()
    manifest.write_text("\n".join([header, *reversed(rows)]))
    assert "not in the manifest" in cli("rescore", "fetched", "--data", challenge.data, "--out", "again", status=0).text
    assert read_json(Path(f"again/bob-{honest['id']}/scores.json"))["wer"] == pytest.approx(100 / 7)


@needs_confinement
def test_only_what_was_on_the_board_at_the_deadline_competes_in_the_final(challenge, tmp_path):
    challenge.open(kind="track2")
    site, model = challenge.site, zipped({path.name: path.read_bytes() for path in submission(tmp_path).glob("*.py")})
    honest, swapped, unlisted = (
        backdated(challenge, site.enter(user, challenge.live["phases"][0], model)) for user in ("alice", "bob", "dan")
    )
    honest["on_leaderboard"] = swapped["on_leaderboard"] = True
    challenge.fetch()
    said = cli("rank", "fetched", status=1).text
    assert "not final" in said and "It is a copy of alice" in said

    challenge.publish("--yes", kind="track2", edit=close)
    site.storage.written[swapped["data"]["path"]] = datetime.now(UTC)
    site.migrate(challenge.live)
    site.enter("dan", challenge.live["phases"][1], unlisted["data"])
    challenge.fetch()

    said = cli("rank", "fetched", status=0).text
    assert "Entered after the deadline: bob" in said and "Its original is not on the leaderboard: dan" in said


@needs_confinement
@on_both_versions
def test_a_whole_competition(challenge, tmp_path):
    """Alice and Carol are one team. Bob submits Alice's model after her, and migration numbers his run first."""
    site = challenge.site
    kind = "track1" if site.later else "track2"
    options = {"device": "cpu"} if site.later else {}
    challenge.open(kind=kind, **options)
    model = submission(tmp_path, "accepted/track1" if site.later else None)
    worse = shutil.copytree(model, tmp_path / "worse")
    (worse / "model.py").write_text(MISHEARS)
    for user, folder in ("alice", model), ("bob" if site.later else "carol", model if site.later else worse):
        said = challenge.submit(user, folder)
        assert ("It is on the leaderboard" in said) == (kind == "track2")

    for each in site.submissions.values():
        backdated(challenge, each)
    challenge.publish("--yes", kind=kind, edit=close, **options)
    assert "have no run in Final" in challenge.fetch(status=1)
    second, first = site.migrate(challenge.live)
    intruder = site.enter("dan", challenge.live["phases"][1], site.contents(first["data"]))

    assert f"unable to win: 'dan-{intruder['id']}'" in challenge.fetch()

    assert first["on_leaderboard"] and second["on_leaderboard"] and intruder["on_leaderboard"] == site.later
    prizes = winners(*Path("fetched").glob("[!.]*"))
    assert list(prizes) == ["Team Red"] and f"alice-{first['id']}" in prizes["Team Red"]

    manifest = challenge.data / "manifest/test2.csv"
    manifest.write_text(manifest.read_text().replace("cobra", "xcobra"))
    rules = competition_file(tmp_path, kind, rules={"max_cer": 1}, **options)
    rescore = ["rescore", "fetched", "--data", challenge.data, "--competition", rules, "--out", "rescored"]
    said = challenge.as_user("organizer", *rescore, "--to", challenge.url, status=1)
    assert "accepted -> rejected (max_cer)" in said and "Nothing was written" in said
    challenge.as_user("organizer", *rescore, "--to", challenge.url, "--yes")
    board = {score["column_key"]: float(score["score"]) for score in first["scores"]}
    assert board == pytest.approx(read_json(Path(f"rescored/alice-{first['id']}/scores.json"))) and board["cer"] > 1
    if kind == "track2":
        assert winners(*Path("rescored").glob("[!.]*")) == {"Team Red": f"carol-{second['id']}"}


def with_a_private_part(document):
    (first,), (task,) = document["phases"], document["tasks"]
    final = {"index": 1, "name": "Final", "splits": ["test1", "test2"], "tasks": [1], "start": "2030-11-01 00:00:00"}
    kept = {key: first[key] for key in ("execution_time_limit", "hide_output")}
    document["phases"].append({**final, **kept, "auto_migrate_to_this_phase": True})
    document["tasks"].append({**task, "index": 1, "name": "Final", "reference_data": "final_reference.zip"})


@on_both_versions
def test_one_file_of_transcripts_covers_a_part_that_stays_private(challenge):
    challenge.open(edit=with_a_private_part)
    listed = zipfile.ZipFile("dist/mine_public_data.zip").read("test list.csv").decode().splitlines()[1:]
    assert [row.partition(",")[0] for row in listed] == [f"secretid{n}" for n in range(12)]

    assert "has 8 lines, but the test list has 12" in challenge.submit("alice", transcripts(), status=1)
    by_id = "".join(f"secretid{n} {WORDS[n]}\n" for n in range(8))
    assert "no line for 'secretid8'" in challenge.submit("alice", by_id, status=1)
    tuned = challenge.submit("alice", transcripts() + "wrong\n" * 4)
    honest = challenge.submit("bob", transcripts(wrong=2) + "".join(f"{word}\n" for word in WORDS[8:]))
    assert "0.00" in tuned and "25.00" in honest and "test2" not in tuned + honest

    for each in challenge.site.submissions.values():
        backdated(challenge, each)
    challenge.publish("--yes", edit=lambda document: (with_a_private_part(document), close(document)))
    challenge.site.migrate(challenge.live)
    challenge.fetch()
    assert list(winners("fetched")) == ["bob"]
    assert "new scores: 0" in cli("rescore", "fetched", "--data", challenge.data, "--out", "again", status=0).text
