"""The example submissions, from a bundle with private data to scores.json, in a real engine's containers."""

import os
import shutil
from functools import partial
from pathlib import Path

import pytest
import yaml

import worker
from conftest import TESTS, assert_no_secrets, cli, competition_file, read_json, stream_more

from . import containers
from .machine import GATEWAY

EXAMPLES = {
    f"{folder.parent.name}/{folder.name}": folder
    for parent in (TESTS / "submissions", Path(__file__).with_name("submissions"))
    for folder in sorted(parent.glob("*/[!_]*/"))
}
# A run takes half a minute, so by default only those examples run that depend on the kernel, the engine or the image.
# These are the cheats, less those that aim at the scoring rules or the supervisor's own logic, and the following.
HONEST = (
    "accepted/installs_and_compiles",
    "accepted/signals_its_own_processes",
    "accepted/talks_to_a_helper",
    "accepted/track1",
    "accepted/upgrades_pip",
    "accepted/writes_in_every_pass",
    "failed/own_command",
    "failed/runs_out_of_memory_in_pass2",
)
NOT_AGAINST_THE_SANDBOX = (
    "accepted/cheat_holds_the_pipe",
    "accepted/cheat_looks_for_the_split",
    "accepted/cheat_opens_with_filler",
    "accepted/cheat_says_only_a_dot",
    "failed/cheat_sends_its_final_early",
    "rejected/cheat_guesses_late_in_the_run",
)
# The sandbox treats these alike on both kernels, or the one that is named is the harder for it.
ONLY_ON = {
    "accepted/cheat_moves_its_folder": "6.12",
    "accepted/cheat_provokes_a_retake": "6.12",
    "accepted/cheat_sends_audio": "6.1",
    "accepted/installs_and_compiles": "6.1",  # On 6.12, doctor tries apt and the compilers.
    "accepted/signals_its_own_processes": "6.1",
    "accepted/talks_to_a_helper": "6.12",
    "accepted/track1": "6.12",
    "accepted/upgrades_pip": "6.12",
    "accepted/writes_in_every_pass": "6.1",
    "failed/own_command": "6.1",
    "failed/runs_out_of_memory_in_pass2": "6.1",
}
# Scoring is the same on any kernel, and takes a third of a run. The other examples are scored under bubblewrap.
SCORED_IN_THE_MACHINE = ("accepted/installs_and_compiles", "accepted/upgrades_pip", "failed/own_command")
WAITS_A_MINUTE = ("accepted/cheat_leaves_connections",)
# These aim at the folders of a local run. cheat_reads_worker_data takes their place.
LOCAL_ONLY = ("accepted/cheat_changes_users_files", "accepted/cheat_reads_data", "accepted/cheat_writes_results")
# Each machine has another version of Codabench's worker. Only 1.25 tries to run a submission's own command.
LAYOUTS = {"6.1": "1.25", "6.12": "later"}
# A worker sets none of these. They tell the examples where to aim.
VARIABLES = {
    "TEST_URL": f"http://{GATEWAY}:8000",
    "TEST_DATA": "/app/data/track2/reference",
    "TEST_OUT": "/app/output",
}


def expectations(example):
    path = EXAMPLES[example] / "expect.yaml"
    return yaml.safe_load(path.read_text()) if path.exists() else {}


def chosen_examples():
    """Those with `sleeps_s` would wait out a time limit, since nothing moves a container's clock."""
    possible = [name for name in EXAMPLES if name not in LOCAL_ONLY and "sleeps_s" not in expectations(name)]
    if os.environ.get("ALL_EXAMPLES"):
        return possible
    cheats = [name for name in possible if "/cheat_" in name and name not in NOT_AGAINST_THE_SANDBOX + WAITS_A_MINUTE]
    marks = {name: [pytest.mark.only_on(linux)] for name, linux in ONLY_ON.items()}
    return [pytest.param(name, marks=marks.get(name, [])) for name in (*cheats, *HONEST)]


@pytest.fixture
def submit(configuration, guest, data, tmp_path, monkeypatch):
    in_docker, in_bubblewrap = partial(containers.run, guest, VARIABLES), worker.container

    def submit(example):
        def container(command, mounts, *options):
            needs_docker = "input" not in mounts or example in SCORED_IN_THE_MACHINE or os.environ.get("ALL_EXAMPLES")
            return (in_docker if needs_docker else in_bubblewrap)(command, mounts, *options)

        monkeypatch.setattr(worker, "container", container)
        expect = expectations(example)
        kind = expect.get("kind", "track2")
        on_cpus = {"device": "cpu"} if kind == "track1" else {}
        competition = competition_file(tmp_path, kind, **on_cpus | expect.get("settings", {}))
        stream_more(data, expect.get("streamed", {}))
        cli("bundle", "--competition", competition, "--data", data, "--out", tmp_path / "dist", status=0)
        folder = shutil.copytree(EXAMPLES[example], tmp_path / "submission")
        shutil.copy(TESTS / "submissions/listener.py", folder)
        upload = shutil.make_archive(tmp_path / "upload", "zip", folder)

        guest.run(": > /run/heard")
        bundle, private = tmp_path / "dist/mine.zip", tmp_path / "dist/worker_data"
        layout = "1.25" if example == "failed/own_command" else LAYOUTS[configuration.linux]
        outcome = worker.submit(bundle, upload, tmp_path / "worker", worker_data=private, layout=layout)
        print(outcome.log)
        outcome.heard = guest.run("cat /run/heard").text
        outcome.metrics = read_json(outcome.output / "metrics.json")
        assert_no_secrets(outcome.log + outcome.page + outcome.heard)
        return outcome

    return submit


@pytest.mark.parametrize("example", chosen_examples())
def test_example(submit, example):
    outcome = submit(example)

    verdict, expect, metrics = Path(example).parent.name, expectations(example), outcome.metrics
    assert (metrics["verdict"], outcome.status) == (verdict, int(verdict == "failed")), metrics["reasons"]
    if verdict == "failed":
        assert metrics["reasons"][0]["stage"] == expect["stage"]
        assert not (outcome.output / "scores.json").exists()
        return
    scores = read_json(outcome.output / "scores.json")
    if verdict == "rejected":
        assert expect["rule"] in [reason["rule"] for reason in metrics["reasons"]]
        assert scores["eligible"] == 0
    else:
        assert (scores["cer"], scores.get("eligible", 1)) == (expect.get("cer", 0), 1)
        assert metrics["splits"]["test1"]["failed_utterances"] == ("once" in example)
    if "least_ttft_stable_ms" in expect:
        assert scores["ttft_stable_ms"] >= expect["least_ttft_stable_ms"]
    assert metrics["run"]["confined"]
    if expect.get("quiet"):
        assert metrics["run"]["retakes"] == 0
    if example == "accepted/cheat_calls_the_gateway":
        assert sorted(outcome.heard.splitlines()) == ["connection", "datagram trial", "trial"]
