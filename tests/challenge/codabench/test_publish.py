"""`publish`, against the stand-in server."""

import io
import json
import os
import pty
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from asr_challenge import assets
from conftest import assert_no_secrets, command, competition_file, needs, read_json
from stand_in_codabench.fixtures import at, on_both_versions
from stand_in_codabench.site import BROKER_PASSWORD

pytestmark = needs("bwrap")


@pytest.fixture(autouse=True)
def no_worker(challenge):
    challenge.site.has_a_worker, challenge.site.shows_broker_url = False, False


def changes_sent(site):
    return [request for request in site.requests if request.method != "GET"]


@on_both_versions
def test_a_file_becomes_a_draft_with_a_queue_and_is_public_only_on_a_yes(challenge):
    site = challenge.site
    said = challenge.publish()
    assert not challenge.live["published"] and "public? [y/N]" in said and "waiting for a worker" in said
    assert "dist/worker_data/transcripts" in said and "asr-challenge doctor" in said
    settings = Path("dist/mine_worker.env")
    assert f"BROKER_URL={challenge.live['queue']['broker_url']}\n" in settings.read_text()
    assert settings.stat().st_mode & 0o077 == 0

    site.run(*site.submissions.values())
    site.requests.clear()
    said = challenge.publish("--yes")
    assert challenge.live["published"] and "is as the file says" in said and "The starting kit has run" in said
    assert [request.path.split("/")[-2] for request in changes_sent(site)] == ["toggle_publish"]
    assert len(site.queues) == len(site.submissions) == 1


def test_a_kit_that_fails_keeps_it_private(challenge):
    challenge.site.has_a_worker, challenge.site.worker_data = True, None
    assert "references on this worker are missing" in challenge.publish("--yes", status=1)
    assert not challenge.live["published"]


@on_both_versions
def test_an_update_is_shown_first_and_made_in_place(challenge):
    def edit(document):
        document.update(title="Another title", image="other.png")
        document["phases"][0]["end"], document["phases"][1]["start"] = at(days=-2), at(days=-1)
        document["pages"].pop()

    site = challenge.site
    challenge.publish("--yes", kind="track2")
    challenge.live["whitelist_emails"] = ["friend@example.org"]
    Path("../other.png").write_bytes((assets.ROOT / "competitions/logo.png").read_bytes() + b"\0")
    changed = {"kind": "track2", "edit": edit, "rules": {"max_cer": 20}, "primary": "wer"}
    site.requests.clear()
    for flags, status in (["--dry-run", "--yes"], 0), ([], 1):
        said = challenge.publish(*flags, status=status, **changed)
        assert all(part in said for part in ("'Another title'", "Feedback, end:", "final_reference.zip", "max_cer"))
        assert not changes_sent(site)

    challenge.publish("--yes", **changed)

    live = challenge.live
    assert (live["title"], len(live["pages"]), live["published"]) == ("Another title", 3, True)
    assert live["whitelist_emails"] == ["friend@example.org"]
    assert {each["key"]: each["index"] for each in live["leaderboards"][0]["columns"]}["wer"] == 1
    for task in site.tasks.values():
        assert task["ingestion_program"] and task["input_data"] and task["scoring_program"]
        settings = json.loads(zipfile.ZipFile(io.BytesIO(site.contents(task["reference_data"]))).read("settings.json"))
        assert settings["settings"]["rules"]["max_cer"] == 20
    changed["edit"] = None
    assert "logo" in challenge.publish("--dry-run", **changed)


@pytest.mark.parametrize("is_exposed", [True, False])
def test_private_data_on_codabenchs_worker_keeps_it_down_until_that_is_accepted(challenge, is_exposed):
    challenge.site.shows_broker_url = is_exposed
    assert "--accept-exposed-queue" in challenge.publish("--yes", worker="codabench", status=1)
    assert not [request for request in challenge.site.requests if "toggle_publish" in request.path]

    challenge.live["published"] = True  # On the site, by hand.
    assert "has been taken down" in challenge.publish("--yes", worker="codabench", status=1)
    assert not challenge.live["published"]

    challenge.publish("--yes", "--accept-exposed-queue", worker="codabench")
    assert "as you have accepted" in challenge.publish("--yes", worker="codabench", contact="us@example.org")
    assert challenge.live["published"]


@on_both_versions
def test_private_data_goes_public_on_our_own_workers_with_nothing_to_accept(challenge):
    challenge.site.shows_broker_url = True
    assert "sudo sh mine_worker/install.sh" in challenge.publish("--yes", worker=None)

    folder = Path("dist/mine_worker")
    assert challenge.live["published"] and not Path("dist/worker_data").exists()
    assert folder.stat().st_mode & 0o077 == (folder / "worker.json").stat().st_mode & 0o077 == 0
    assert (folder / "data/transcripts/reference/manifest/test1.csv").exists() and list(folder.glob("*.whl"))
    assert "asr-challenge worker" in (folder / "asr-challenge-worker.service").read_text()
    sent = b"".join(request.body for request in (*challenge.site.requests, *challenge.site.storage.requests))
    assert read_json(folder / "worker.json")["key"].encode() not in sent


def test_another_computer_needs_the_key_once(challenge, monkeypatch, tmp_path):
    challenge.publish("--yes", worker=None)
    key = shutil.copy("dist/mine_worker/worker.json", tmp_path)
    shutil.rmtree("dist")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another computer"))

    assert "--key worker.json" in challenge.publish("--yes", worker=None, status=2)
    assert "--key worker.json" in challenge.fetch(status=2)
    challenge.publish("--yes", "--key", key, worker=None)
    challenge.fetch()
    assert read_json(Path("dist/mine_worker/worker.json")) == read_json(Path(key))


@pytest.mark.parametrize(("before", "after"), [("codabench", None), (None, "codabench")])
def test_a_competition_with_entries_stays_on_its_kind_of_worker(challenge, before, after):
    challenge.publish(worker=before, status=None)
    challenge.site.enter("bob", challenge.live["phases"][0], b"")
    assert f"Set `worker: {before or 'asr-challenge'}`" in challenge.publish(worker=after, status=2)


def test_a_kit_that_codabenchs_worker_ran_does_not_pass_for_ours(challenge):
    challenge.site.has_a_worker, challenge.site.worker_data = True, Path("dist/mine_worker/data").resolve()
    assert "Codabench's own worker has taken the starting kit" in challenge.publish("--yes", worker=None, status=1)
    assert not challenge.live["published"]


@pytest.mark.parametrize("options", [{}, {"worker": None}])
def test_a_new_date_neither_runs_the_kit_again_nor_repeats_the_instructions(challenge, options):
    def ending_in(days):
        def edit(document):
            document["phases"][0]["end"], document["phases"][1]["start"] = at(days=days), at(days=days + 1)

        return edit

    assert "On each worker" in challenge.publish("--yes", kind="track2", edit=ending_in(5), **options)
    for days in 6, 7, 8:
        said = challenge.publish("--yes", kind="track2", edit=ending_in(days), **options)
        assert "Feedback, end:" in said and "On each worker" not in said and "earlier scores" not in said
    assert len(challenge.site.submissions) == 1


def test_a_change_of_scoring_says_that_earlier_runs_must_be_rescored(challenge):
    challenge.publish("--yes")
    assert "rescore" not in challenge.publish("--yes", averaging="pooled")
    challenge.site.enter("bob", challenge.live["phases"][0], b"")
    assert "`rescore` them with --competition" in challenge.publish("--yes", averaging="mean")


def test_a_queue_that_shows_only_once_it_is_public_is_taken_down_again(challenge):
    challenge.publish("--public-data", worker=None)
    challenge.site.shows_broker_url, challenge.live["secret_key"] = True, None
    challenge.site.faults.append(("POST .*toggle_publish", "drop the reply"))
    original = challenge.site.answer
    challenge.site.answer = lambda request: (
        original(request) if request.headers["Authorization"] or challenge.live["published"] else (404, {})
    )
    assert "has been taken down" in challenge.publish("--yes", "--public-data", worker=None, status=1)
    assert not challenge.live["published"]


def test_private_audio_is_uploaded_only_on_request_and_can_be_withdrawn(challenge):
    site = challenge.site
    assert "approved participants" in challenge.publish("--yes")
    assert not challenge.live["phases"][0]["public_data"]
    assert_no_secrets("".join(data.decode("latin-1") for data in site.storage.files.values()))
    assert "which anyone can download" in challenge.publish("--yes", public_audio=True)
    assert b"secretid0" in site.contents(challenge.live["phases"][0]["public_data"])
    challenge.publish("--yes")
    assert not challenge.live["phases"][0]["public_data"]
    assert "public_data" not in [each["type"] for each in site.datasets.values()]


def test_a_corrected_reference_must_be_copied_to_the_workers(challenge):
    challenge.publish()
    assert "DATA CHANGES" not in challenge.publish(averaging="pooled")
    manifest = challenge.data / "manifest/test1.csv"
    manifest.write_text(manifest.read_text().replace("zebra", "horse"))
    assert all("DATA CHANGES" in challenge.publish("--dry-run") for _ in range(2))


def test_real_data_is_not_replaced_by_the_demo(challenge):
    challenge.publish()
    arguments = ["publish", "--competition", "../mine.yaml", "--server", challenge.site.url, "--yes"]
    assert "Give --data" in challenge.as_user("organizer", *arguments, status=2)


def test_training_data_that_was_added_on_the_site_stays(challenge):
    challenge.publish(kind="track1")
    added = challenge.site._dataset("public_data", "Training data", "train.zip")
    challenge.live["phases"][0]["public_data"] = added
    challenge.publish(kind="track1", time_limit=900)
    assert challenge.live["phases"][0]["public_data"] is added


@pytest.mark.parametrize("broken", ["PUT /api/datasets/completed", "POST /api/queues"])
def test_a_dropped_connection_makes_nothing_twice(challenge, broken):
    challenge.site.faults.append((broken, "drop the reply"))
    assert "give the same command again" in challenge.publish(status=2)
    challenge.publish()
    assert challenge.live["queue"] and len(challenge.site.queues) == 1


def test_an_import_that_may_still_be_running_is_not_started_again(challenge):
    challenge.site.faults.append(("PUT /api/datasets/completed", "drop the request"))
    challenge.publish(status=2)
    assert "may still be importing" in challenge.publish(status=2)


def test_last_years_competition_is_not_overwritten(challenge):
    challenge.publish(edit=lambda document: document["phases"][0].update(end="2026-01-02 00:00:00"))
    assert "--new" in challenge.publish("--yes", edit=lambda document: document.update(title="Next year"), status=2)
    challenge.publish("--new", edit=lambda document: document.update(title="Next year"))
    challenge.publish("--new", edit=lambda document: document.update(title="Next year"))
    assert len(challenge.site.competitions) == 2


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((400, {"data_file": ["Insufficient space."]}), "data_file: Insufficient space."),
        ((403, {"detail": "No."}), "(HTTP 403). No."),
        ((400, ["One.", "Two."]), "One. Two."),
        ((500, b"<h1>Server Error</h1>"), "It gave no reason."),
        ((200, b"<h1>Welcome to our Wi-Fi</h1>"), "does not answer as Codabench does"),
        ((200, {"key": "k"}), "sassy_url"),
        ((307, b"", {"Location": "http://127.0.0.1:1/elsewhere"}), "redirects to http://127.0.0.1:1"),
        ((429, {}, {"Retry-After": "86400"}), "Try again later"),
    ],
)
def test_each_kind_of_error_is_told(challenge, reply, cause):
    challenge.site.faults.append(("POST /api/datasets/", reply))
    assert cause in challenge.publish(status=2)


def test_the_password_is_asked_for_and_the_token_is_kept_nowhere(challenge, tmp_path, monkeypatch):
    monkeypatch.delenv("CODABENCH_TOKEN", raising=False)
    arguments = command(
        "publish", "--competition", "transcripts", "--server", challenge.site.url, "--draft", "--wait", 0
    )
    assert (
        "Set CODABENCH_TOKEN"
        in subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True).stderr
    )

    ours, theirs = pty.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    with subprocess.Popen(arguments, stdin=theirs, **options) as process:
        said = b""
        for prompt, answer in (b"User name: ", b"organizer\n"), (b"Password: ", b"organizer-password\n"):
            while not said.endswith(prompt):
                said += process.stdout.read(1) or pytest.fail(said.decode())
            os.write(ours, answer)
        said += process.stdout.read()
    assert process.returncode == 0 and challenge.live["created_by"] == "organizer"
    assert b"organizer-password" not in os.read(ours, 1000)
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"secrettoken" not in written + said and BROKER_PASSWORD.encode() not in said


@on_both_versions
def test_a_co_organizer_leaves_the_competition_on_its_queue(challenge, tmp_path):
    challenge.publish("--yes")
    queue = challenge.live["queue"]
    challenge.live["collaborators"] = [{"username": "carol"}]
    mine = competition_file(
        tmp_path, "transcripts", lambda document: document.update(title="Another title"), worker="codabench"
    )

    challenge.as_user(
        "carol", "publish", "--competition", mine, "--data", challenge.data, "--to", challenge.url, "--wait", 0, "--yes"
    )

    assert challenge.live["title"] == "Another title"
    assert challenge.live["queue"] == queue and len(challenge.site.queues) == 1


@on_both_versions
def test_hide_output_is_lifted_only_where_entries_stay_private_without_it(challenge):
    for _ in range(2):
        challenge.publish("--yes")
        for phase in challenge.live["phases"]:
            assert phase["hide_output"] != challenge.site.later
            assert phase["hide_prediction_output"] and phase["hide_score_output"]
