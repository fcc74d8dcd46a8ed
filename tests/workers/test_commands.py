"""The commands that use Docker, run by a user whose only privilege is to be in the docker group."""

import json
import pickle
import shutil

import pytest

from conftest import cli, submission

from .images import BUILD, IMAGE
from .machine import CHECKOUT

FOLDER = "/mnt/given"


@pytest.fixture(autouse=True)
def nothing_is_left_behind(guest):
    yield
    assert guest.run("docker ps --all --quiet").text == ""
    assert guest.run("find /home/organizer /tmp -mindepth 1 -type d ! -user organizer").text == ""
    guest.run_as_user("find . -mindepth 1 -delete")


@pytest.mark.only_on("6.12")
def test_image(guest):
    """images.py has built it once already, so Docker has the layers."""
    guest.run(f"docker tag {IMAGE} earlier; docker rmi {IMAGE}")
    try:
        assert f"Built {IMAGE}" in guest.run_as_user(BUILD).text
        guest.run(f"docker image inspect {IMAGE}")
    finally:
        guest.run(f"docker tag earlier {IMAGE}")


def test_run_in_docker(guest, data, tmp_path):
    guest.put(FOLDER, {"data": data, "model": submission(tmp_path)})

    guest.run_as_user(f"umask 077; asr-challenge run {FOLDER}/model --docker --data {FOLDER}/data --out out")

    metrics = json.loads(guest.run_as_user("cat out/metrics.json").stdout)
    assert (metrics["verdict"], metrics["run"]["confined"], metrics["run"]["disturbed"]) == ("accepted", True, False)
    assert {name: split["cer"] for name, split in metrics["splits"].items()} == {"test1": 0, "test2": 0}
    assert guest.run("find /home/organizer/out -maxdepth 1 ! -user organizer").text == ""


@pytest.mark.only_on("6.12")
def test_doctor(guest, data, tmp_path):
    cli("bundle", "--data", data, "--out", tmp_path / "dist", status=0)
    guest.put(FOLDER, {"worker_data": tmp_path / "dist/worker_data"})

    done = guest.run_as_user(f"asr-challenge doctor --worker-data {FOLDER}/worker_data")

    print(done.text)
    assert "PROBLEM" not in done.text
    assert "apt" in done.text and "torch" in done.text


@pytest.mark.only_on("6.1")
def test_a_job_through_our_own_worker(guest, challenge, tmp_path):
    site = challenge.site
    site.broker_url = "memory://localhost/"
    challenge.open(kind="track2")
    site.requests.clear(), site.storage.requests.clear()
    site.request = None
    (tmp_path / "site.pickle").write_bytes(pickle.dumps(site))
    upload = shutil.make_archive(tmp_path / "upload", "zip", submission(tmp_path))
    guest.put(FOLDER, {"site.pickle": tmp_path / "site.pickle", "upload.zip": upload, "worker": "dist/mine_worker"})
    guest.run(f"chown -R organizer {FOLDER}")

    done = guest.run_as_user(f"/opt/tool/bin/python {CHECKOUT}/tests/workers/guest/one_job.py {FOLDER}")

    result = json.loads(done.stdout.splitlines()[-1])
    assert (result["status"], float(result.get("eligible", 0)), float(result.get("cer", 100))) == ("Finished", 1, 0), (
        done.text
    )
