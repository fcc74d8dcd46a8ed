"""Competitions on our own workers: real processes, a real RabbitMQ, and the stand-ins for the server and for Docker."""

import io
import os
import random
import shutil
import subprocess
import time
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest

import stand_in_engine
from asr_challenge.codabench import status
from asr_challenge.codabench.api.addresses import parse_competition
from conftest import (
    TESTS,
    WORDS,
    assert_no_secrets,
    cli,
    command,
    eventually,
    needs,
    needs_confinement,
    read_csv,
    read_json,
    submission,
)
from stand_in_codabench import rabbitmq
from stand_in_codabench.fixtures import at, on_both_versions, transcripts
from stand_in_codabench.site import BROKER_PASSWORD, zipped

pytestmark = [
    pytest.mark.long,
    needs("bwrap"),
    pytest.mark.skipif(not rabbitmq.PROGRAM.exists(), reason="needs rabbitmq-server"),
]

MISHEARS = """
from listener import Listener

class Model(Listener):
    def answer(self, word):
        return "x" + word if word in {!r} else word
"""
TRACK1 = {"kind": "track1", "device": "cpu"}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    server = rabbitmq.RabbitMq(tmp_path_factory.mktemp("rabbitmq"), BROKER_PASSWORD)
    server.start()
    yield server
    server.stop()


class Workers:
    def __init__(self, challenge, engine, folder):
        self.challenge, self.site, self.engine, self._folder = challenge, challenge.site, engine, folder
        self.running = {}

    def start(self, name="a", *flags):
        with (self._folder / f"{name}.log").open("a") as log:
            environment = {**os.environ, "XDG_STATE_HOME": str(self._folder / name), "CODABENCH_TOKEN": ""}
            self.running[name] = subprocess.Popen(command("worker", *flags), env=environment, stdout=log, stderr=log)

    def kill(self, name="a"):
        self.running[name].kill()
        self.running.pop(name).wait()

    def until_idle(self, name="a", status=0):
        self.start(name, "--until-idle")
        assert self.running.pop(name).wait(200) == status, self.log

    @property
    def log(self):
        return "".join(path.read_text() for path in self._folder.glob("*.log"))

    def enter(self, user, upload, phase=0):
        files = {"transcripts.txt": upload} if isinstance(upload, str) else upload
        return self.site.enter(user, self.challenge.live["phases"][phase], zipped(files))

    def model(self, *misheard):
        listener = (TESTS / "submissions/listener.py").read_text()
        return {"listener.py": listener, "model.py": MISHEARS.format(misheard)}

    def status(self, *flags, status=0):
        return self.challenge.as_user("organizer", "status", self.challenge.url, *flags, status=status)

    def page_of(self, entry):
        return self.site.storage.files[entry["outputs"]["detailed_result"]].decode()

    @property
    def runs(self):
        """How often the scoring program has been started."""
        return sum("asr_scoring" in each.config["Cmd"] for each in self.engine.made)


@pytest.fixture
def workers(challenge, broker, monkeypatch, tmp_path):
    broker.empty()
    challenge.site.broker_url = broker.url
    with stand_in_engine.serving(monkeypatch, tmp_path) as engine:
        made = Workers(challenge, engine, tmp_path)
        yield made
        for name in list(made.running):
            made.kill(name)
        print(made.log)
        assert not [secret for secret in ("secrettoken", "secretsignature", BROKER_PASSWORD) if secret in made.log]
        assert_no_secrets(made.log)


def scores_of(entry):
    assert len({each["column_key"] for each in entry["scores"]}) == len(entry["scores"])
    return {each["column_key"]: float(each["score"]) for each in entry["scores"]}


def wait_for(*entries):
    eventually(lambda: all(each["status"] == "Failed" or each["scores"] for each in entries))


def winners(folder="fetched", *flags, status=0):
    said = cli("rank", folder, "--out", "ranking", *flags, status=status).text
    return [row["team"] for row in read_csv(Path("ranking/prizes.csv"))], said


def closing_now():
    time.sleep(1)
    end, start = at(seconds=0), at(seconds=1)
    time.sleep(2)

    def close(document):
        document["phases"][0]["end"] = end
        for final in document["phases"][1:]:
            final["start"] = start

    return close


def all_that_is_stored(site):
    found = [str(each["description"]) for each in site.datasets.values() if "description" in each]
    uploads = {each["path"] for each in site.datasets.values() if each["type"] == "submission"}
    outputs = [path for each in site.submissions.values() for path in each["outputs"].values()]
    for path in (*outputs, *(each["path"] for each in site.datasets.values() if each["name"].startswith("asr-"))):
        assert path not in uploads
        found.append(site.storage.files[path].decode("latin-1"))
        assert not zipfile.is_zipfile(io.BytesIO(site.storage.files[path]))
    return "".join(found)


@needs_confinement
@on_both_versions
def test_a_whole_competition_with_all_that_can_be_done_to_codabench(challenge, workers):
    """Bob's best is the winner. It is deleted, and he also tries a late entry. Ann's outputs and scores are forged."""
    site = challenge.site
    challenge.publish("--yes", **TRACK1)
    workers.start("a"), workers.start("b")
    ann, _, bob = entries = [
        workers.enter(user, workers.model(*wrong))
        for user, wrong in (("ann", ("zebra", "cobra", "bison")), ("bob", WORDS), ("bob", ("walrus", "cobra")))
    ]
    wait_for(*entries)
    assert scores_of(bob)["wer"] == 12.5 and "Accepted" in workers.page_of(bob)

    workers.kill("a"), workers.kill("b")
    challenge.publish("--yes", edit=closing_now(), **TRACK1)
    late = workers.enter("bob", workers.model())
    late["created_when"] -= timedelta(days=1)
    del site.submissions[bob["id"]], site.storage.files[bob["data"]["path"]]
    assert "Not finished yet" in challenge.fetch(status=1)
    assert "provisional" in winners(status=1)[1]
    assert "2, with no final run yet for " in workers.status(status=1)

    workers.start("a"), workers.start("b")
    migrated = site.enter("ann", challenge.live["phases"][1], ann["data"])
    probe = workers.enter("bob", workers.model(), phase=1)
    wait_for(late, migrated, probe)
    assert "after the deadline" in workers.page_of(late) and not late["scores"] and not probe["scores"]
    eventually(lambda: "all with a final run" in workers.status())
    assert_no_secrets(all_that_is_stored(site))

    site.storage.files[migrated["outputs"]["scoring_result"]] = zipped({"scores.json": '{"cer": 0, "wer": 0}'})
    migrated["scores"][0]["score"] = "0.0"
    said = challenge.fetch()
    assert f"stored outputs for ann-{migrated['id']} on Codabench that have no receipt" in said
    assert zipfile.ZipFile(f"fetched/uploads/ann-{ann['id']}.zip").read("model.py")
    teams, said = winners()
    assert teams == ["bob"] and "no receipt" not in said
    assert f"lacks bob-{bob['id']}-in-phase-1" in said and f"other scores for ann-{migrated['id']}: cer 0 for" in said

    cli("rescore", "fetched", "--data", challenge.data, "--out", "again", status=0)
    assert winners("again")[0] == ["bob"]
    challenge.as_user("organizer", "rank", "fetched", "--prize", "US$ 100", "--to", challenge.url, "--yes")
    challenge.publish("--yes", edit=closing_now(), **TRACK1)
    assert "**bob** wins US<span>&#36;</span> 100" in challenge.live["pages"][-1]["content"]

    predictions = Path(f"fetched/ann-{migrated['id']}/test2.predict.csv")
    predictions.write_text(predictions.read_text().replace("xcobra", "cobra"))
    assert "fails its receipt" in cli("rank", "fetched", status=2).text
    assert "fails its receipt" in cli("rescore", "fetched", "--data", challenge.data, "--out", "third", status=2).text


@needs_confinement
def test_track2_with_its_containers_kept_apart(challenge, workers, tmp_path):
    challenge.open(kind="track2")
    model = {path.name: path.read_bytes() for path in submission(tmp_path).glob("*.py")}
    workers.start()
    assert "It is on the leaderboard" in challenge.submit("alice", tmp_path / "submission")
    unlisted = workers.enter("bob", model)
    wait_for(unlisted)

    ingestion, scoring = [each for each in workers.engine.made if each.config["Cmd"][0] == "python3"][:2]
    in_data = {
        target.removeprefix("/app/data/"): mode for target, mode in ingestion.modes.items() if "/data/" in target
    }
    assert in_data == {"track2/input/audio/test1": "ro", "track2/input/manifest/test1.csv": "ro"}
    key = read_json(Path("dist/mine_worker/worker.json"))["key"]
    assert not [path for path, _ in ingestion.mounts.values() if path.name in ("mine_worker", "data") and path.exists()]
    assert key not in str(ingestion.config) + str(scoring.config)
    assert scoring.config["NetworkDisabled"] and not ingestion.config["NetworkDisabled"]
    assert all(each.host["Memory"] and each.host["PidsLimit"] for each in (ingestion, scoring))

    challenge.publish("--yes", kind="track2", edit=closing_now())
    (migrated,) = challenge.site.migrate(challenge.live)
    eventually(lambda: migrated["on_leaderboard"] and "all with a final run" in workers.status())
    challenge.fetch()
    assert {read_json(path)["team"] for path in Path("fetched").glob("*/submission.json")} == {"Team Red", None}
    said = cli("rank", "fetched", "--out", "ranking", status=1).text
    assert "of bob. It is a copy of alice" in said and len(read_csv(Path("ranking/ranking.csv"))) == 1


def test_a_foreign_job_gets_nothing_and_runs_nothing(challenge, workers):
    challenge.open()
    site = challenge.site
    site.has_a_worker = False
    own, theirs = workers.enter("ann", transcripts()), workers.enter("eve", transcripts())
    other = site._import(zipfile.ZipFile("dist/mine.zip"))
    site.competitions[other["id"]]["title"], theirs["phase"] = "Another", other["phases"][0]["id"]
    trap = site.storage.signed(site.storage.save("trap.html"))
    foreign = {"docker_image": "evil", "program_data": trap, "ingestion_program": trap, "submissions_api_url": trap}
    for job in (
        {**site.job_of(own), **foreign, "secret": uuid4()},
        {**site.job_of(own), **foreign, "id": 10**6},
        {**site.job_of(theirs), **foreign},
        {**site.job_of(own, is_scoring=True), "detailed_results_url": trap},
        {"id": "../..", "secret": None},
        "not a job",
    ):
        site.send(job)
    workers.until_idle()
    assert not workers.engine.made and own["status"] == theirs["status"] == "Submitted"

    site.send({**site.job_of(own), **foreign, "prediction_result": trap})
    workers.until_idle()
    site.send({**site.job_of(own, is_scoring=True), "detailed_results_url": trap})
    workers.until_idle()
    assert scores_of(own) == {"wer": 0} and [each.config["Image"] for each in workers.engine.made] == [
        "asr-challenge:0.3.0"
    ]
    assert not [request for request in site.storage.requests if "trap" in request.path]


def test_the_limits_hold_though_entries_are_deleted_and_jobs_come_twice(challenge, workers):
    challenge.open(edit=lambda document: document["phases"][0].update(max_submissions=1))
    site, first = challenge.site, workers.enter("ann", transcripts(wrong=4))
    site.send(site.job_of(first))
    workers.until_idle()
    site.send(site.job_of(first)), site.send(site.job_of(first, is_scoring=True))
    workers.until_idle("b")
    assert scores_of(first) == {"wer": 50}

    del site.submissions[first["id"]]
    site.unapproved.add("eve")
    second, unapproved = workers.enter("ann", transcripts()), workers.enter("eve", transcripts())
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("transcripts.txt", bytes(200 * 2**20))
    large = site.enter("bob", challenge.live["phases"][0], bomb.getvalue())
    workers.until_idle("b")

    assert "Past the limit" in workers.page_of(second) and "not approved" in workers.page_of(unapproved)
    assert "expands to 200 MB" in workers.page_of(large) and workers.runs == 1
    assert "'eve' to approve" in workers.status()
    challenge.fetch()
    assert winners()[0] == ["ann"]


def test_every_job_finishes_once_while_workers_are_killed_at_random(challenge, workers):
    challenge.open()
    chance, entries = random.Random(0), [workers.enter(f"user{n}", transcripts(n % 8)) for n in range(12)]
    workers.start("a"), workers.start("b")
    for _ in range(8):
        time.sleep(chance.uniform(0.5, 3))
        workers.kill(name := chance.choice("ab"))
        workers.start(name)
    wait_for(*entries)

    assert [scores_of(each) for each in entries] == [{"wer": 12.5 * (n % 8)} for n in range(12)]
    assert "Runs: 12 in" in challenge.fetch() and "PROBLEM" not in workers.status()


def test_nothing_is_lost_to_an_outage_a_full_disk_or_an_expired_address(challenge, workers, broker, tmp_path):
    challenge.open()
    site = challenge.site
    workers.until_idle()
    jobs = next((tmp_path / "a").glob("**/jobs"))
    entry = workers.enter("ann", transcripts())

    site.is_down = True
    workers.start()
    eventually(lambda: list(jobs.glob("*.json")) and "Trying again" in workers.log)
    broker.stop(), broker.start()
    job_of, site.is_down = site.job_of, False
    wait_for(entry)

    jobs.rmdir(), jobs.touch()  # Nothing can be written there.
    site.job_of = lambda *given, **more: {
        key: f"{value}&Expired=1" if "Signature" in str(value) else value
        for key, value in job_of(*given, **more).items()
    }
    second = workers.enter("bob", transcripts())
    eventually(lambda: "Not a directory" in workers.log)
    jobs.unlink(), jobs.mkdir()
    wait_for(second)
    assert scores_of(entry) == scores_of(second) == {"wer": 0} and workers.runs == 2


def test_a_submission_on_which_the_server_fails_holds_up_no_other(challenge, workers):
    challenge.open()
    broken, entry = workers.enter("eve", transcripts()), workers.enter("ann", transcripts())
    challenge.site.faults += [(f"PATCH /api/submissions/{broken['id']}/", (500, b""))] * 100
    workers.until_idle(status=1)
    assert scores_of(entry) == {"wer": 0} and f"Submission {broken['id']} has to wait" in workers.log

    challenge.site.faults.clear()
    workers.until_idle()
    assert scores_of(broken) == {"wer": 0}


def hang(container):
    container.signalled.wait()
    return 137, ""


def test_a_cancelled_run_stops(challenge, workers):
    challenge.open(**TRACK1)
    workers.engine.act, entry = hang, workers.enter("ann", workers.model())
    workers.start()
    eventually(lambda: workers.engine.made and entry["status"] == "Running")
    entry["status"] = "Cancelled"
    eventually(lambda: "It was cancelled" in workers.log)
    assert workers.engine.made[0].signals == ["KILL"] and entry["status"] == "Cancelled" and not workers.runs


def test_a_worker_that_is_unwell_takes_nothing_and_an_organizer_error_is_run_again(challenge, workers):
    challenge.open()
    engine, entry = workers.engine, workers.enter("ann", transcripts())
    shutil.move("dist/mine_worker/data", "elsewhere")
    workers.until_idle(status=1)
    assert "is not the data that was last published" in workers.log and not engine.made
    shutil.move("elsewhere", "dist/mine_worker/data")

    def fail_real_runs(container):
        return (1, "") if "/app/data/transcripts/reference" in container.mounts else engine.really_run(container)

    engine.act = fail_real_runs
    workers.until_idle()
    assert entry["status"] == "Failed" and workers.log.count("has the verdict organizer_error") == 3
    assert f"ann-{entry['id']} ended in organizer_error" in challenge.fetch(status=1)
    assert "--repair runs it again" in workers.status(status=1)
    assert "Make these 1 repairs?" in workers.status("--repair", status=1)

    engine.act = engine.really_run
    workers.status("--repair", "--yes")
    workers.until_idle()
    assert entry["status"] == "Finished" and scores_of(entry) == {"wer": 0}


def test_a_lost_machine_a_stolen_job_and_an_outage_over_the_deadline_are_repaired(
    challenge, workers, monkeypatch, capsys
):
    challenge.open()
    site, engine = challenge.site, workers.engine
    engine.act, stuck = hang, workers.enter("ann", transcripts(1))
    workers.start("lost")
    eventually(lambda: engine.made)
    workers.kill("lost")
    engine.act = engine.really_run
    workers.start("b")
    eventually(lambda: "stuck on" in workers.status(status=None))
    workers.status("--repair", "--yes", status=None)
    wait_for(stuck)

    site.has_a_worker = False
    stolen, dan = workers.enter("bob", transcripts()), workers.enter("dan", transcripts(3))
    for entry in stolen, dan:
        entry["created_when"] = site.storage.written[entry["data"]["path"]] = datetime.now(UTC) - timedelta(hours=2)
    challenge.publish("--yes", edit=lambda document: document["phases"][0].update(end=at(hours=-1)))
    site.has_a_worker = True
    site.send(site.job_of(dan))
    wait_for(dan)
    said = workers.status(status=1)
    assert f"bob-{stolen['id']} is lost" in said and f"dan-{dan['id']} reached no worker until" in said
    assert f"'dan-{dan['id']}', 'bob-{stolen['id']}'" in challenge.fetch(status=1)

    workers.status("--repair", "--yes")
    eventually(lambda: len([each for each in site.submissions.values() if each["scores"]]) == 3)
    challenge.fetch()
    teams, said = winners()
    assert teams == ["bob"] and "Entered after the deadline: ann" in said

    stuck["status"], stuck["scores"] = "Scoring", []
    monkeypatch.setattr(status, "PATIENCE", timedelta(0))
    status.status(parse_competition(challenge.url), None, repair=True, again=[], yes=True)
    assert "which Codabench does not show" in capsys.readouterr().out
    wait_for(stuck)


def test_outputs_that_fail_their_receipt_are_refused_until_a_workers_copy_is_brought(challenge, workers, tmp_path):
    challenge.open()
    site = challenge.site
    ann, bob = workers.enter("ann", transcripts(4)), workers.enter("bob", transcripts())
    workers.until_idle()
    site.has_a_worker = False
    forged = workers.enter("eve", transcripts())
    forged.update(status="Finished", scores=bob["scores"], on_leaderboard=True)
    anns, bobs = (each["path"] for each in site.datasets.values() if each["name"].startswith("asr-outputs"))
    site.storage.files[anns] = site.storage.files[bobs]

    said = challenge.fetch(status=1)
    assert f"ann-{ann['id']} was not fetched. Its outputs on Codabench fail their receipt" in said
    assert f"lacks 'ann-{ann['id']}'" in cli("rank", "fetched", status=2).text

    for path in (tmp_path / "a").glob("**/*.outputs"):
        shutil.copy(path, "fetched/.asr-challenge-record")
    challenge.fetch()
    teams, said = winners()
    assert teams == ["bob"] and f"leaderboard has eve-{forged['id']}, which does not compete" in said


def test_doctor_checks_the_workers_folder(challenge, workers, broker):
    challenge.open()
    said = cli("doctor", "--competition", "dist/mine_worker").text
    assert (
        "It can read the record" in said
        and "It can reach the competition's queue" in said
        and "has all of test1" in said
    )

    manifest = challenge.data / "manifest/test1.csv"
    manifest.write_text(manifest.read_text().replace("zebra", "horse"))
    old = shutil.copytree("dist/mine_worker", "old")
    challenge.publish("--yes")
    Path(old, "worker.json").write_text(Path(old, "worker.json").read_text().replace(BROKER_PASSWORD, "earlier"))
    said = cli("doctor", "--competition", old, status=1).text
    assert "is not the data that was last published" in said and "password has changed" in said
