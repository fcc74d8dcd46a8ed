"""An interrupted run goes on where it stopped, and never as a different model."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest
from typer.testing import CliRunner

from asr_challenge.cli import app
from asr_challenge.running import rehearsal
from asr_ingestion.journal import JOURNAL
from asr_ingestion.machine import usage
from conftest import (
    STREAMED,
    WORDS,
    cli,
    command,
    eventually,
    needs_confinement,
    on_both_systems,
    read_csv,
    read_json,
    run_arguments,
    setting,
    submission,
    write_csv,
)

pytestmark = pytest.mark.long


def test_a_run_interrupted_in_scoring_runs_no_model_again(data, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    arguments = run_arguments(tmp_path, submission(tmp_path), data, "--competition", "track1")
    monkeypatch.setattr(rehearsal, "score_submission", interrupt)
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 130
    assert "Pass 1" not in cli(*arguments, status=0).stderr
    assert read_json(tmp_path / "out/scores.json")["cer"] == 0


STALLS = """
import os, subprocess, time
from listener import Listener

class Model(Listener):
    def answer(self, word):
        print("heard", word)
        if word == os.environ["STALL_AT"] and os.path.exists(os.environ["STALL_WHILE"]):
            subprocess.Popen(["sleep", "1000"], start_new_session=True)
            print("stalled")
            time.sleep(1000)
        return word
"""


def heed_ctrl_c():
    """A shell makes its background jobs ignore it, and the tests may be one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def interrupt(arguments, tmp_path, flag, word, number, victim=0, out="out", within=()):
    """Adds to `arguments` where the model is to stall."""
    arguments += setting(STALL_WHILE=flag, STALL_AT=word)
    log = tmp_path / out / ".asr-challenge-work/input/res/submission.log"
    with subprocess.Popen(
        [*within, *command(*arguments)], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as running:
        eventually(lambda: log.exists() and "stalled" in log.read_text())
        started = usage.descendants(running.pid)
        os.kill([running.pid, *started][victim], number)
        said = running.stderr.read()
    assert "Traceback" not in said
    assert running.returncode
    eventually(lambda: not any(usage.memory_mb([pid]) for pid in started))
    flag.unlink()


@needs_confinement
@pytest.mark.parametrize(
    ("word", "number", "victim"),
    [("walrus", signal.SIGINT, 0), ("ibex", signal.SIGKILL, 0), ("ibex", signal.SIGKILL, 1)],
    ids=["ctrl-c in pass 2", "kill -9 in pass 1", "kill -9 of the supervisor"],
)
def test_an_interrupted_run_leaves_no_process_and_resumes(data, tmp_path, flag, word, number, victim):
    submitted = submission(tmp_path, model=STALLS)
    (submitted / "setup.sh").write_text("mkdir only_once")
    arguments = run_arguments(tmp_path, submitted, data, "--workers", 1)
    interrupt(arguments, tmp_path, flag, word, number, victim)
    results = tmp_path / "out/.asr-challenge-work/input/res"
    kept = Counter(json.loads(line)["stage"] for line in (results / JOURNAL).read_text().splitlines())
    heard_before = (results / "submission.log").read_text().count("heard")
    if word == "ibex":  # Pass 1 takes the longest clips first. Pass 2's order is random.
        assert (kept["pass2"], kept["pass1"]) == (3, 7)

    assert "Resuming" in cli(*arguments, status=0).stderr
    assert [row["raw_hypos"] for row in read_csv(tmp_path / "out/test1.predict.csv")] == WORDS[:8]
    assert len(read_json(tmp_path / "out/test1.partial_results.json")) == 2
    retakes = read_json(tmp_path / "out/metrics.json")["run"]["retakes"]  # If another test was in the way.
    heard_since = (tmp_path / "out/submission.log").read_text().count("heard") - heard_before
    left = len(STREAMED) + len(WORDS) - kept["pass2"] - kept["pass1"]
    assert left <= heard_since <= left + retakes


@needs_confinement
@pytest.mark.parametrize("changed", ["submission/model.py", "data/manifest/test1.csv", "linked/weights", "the cache"])
def test_a_run_starts_over_if_anything_changed(data, tmp_path, monkeypatch, flag, changed):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    arguments = run_arguments(tmp_path, submission(tmp_path, model=STALLS), data, "--competition", "track1")
    write_csv(tmp_path / "linked/weights", [["emu"]])
    (tmp_path / "submission/linked").symlink_to("../linked")
    arguments += ["--read", tmp_path / "linked"]
    interrupt(arguments, tmp_path, flag, "ibex", signal.SIGTERM)
    if changed == "the cache":
        shutil.rmtree(tmp_path / "cache")
    else:
        (tmp_path / changed).write_text(
            (tmp_path / changed).read_text().replace("heard", "Heard").replace("emu", "owl")
        )
    assert "Resuming" not in cli(*arguments, status=0).stderr
    assert (tmp_path / "out/submission.log").read_text().count("eard") == 12


READS_A_CHECKPOINT = (
    STALLS.replace("return word", "return word + self.suffix")
    + """
    def __init__(self):
        # Not through Python, and not by a name that stands in the code.
        self.suffix = subprocess.check_output(["cat", os.environ["CHECKPOINTS"] + "/last"], text=True)
"""
)


@needs_confinement
@on_both_systems
def test_a_changed_checkpoint_outside_the_submission_starts_the_run_again(data, tmp_path, flag, system):
    checkpoint = write_csv(tmp_path / "checkpoints/last", [[" old"]])
    arguments = run_arguments(tmp_path, submission(tmp_path, model=READS_A_CHECKPOINT), data, "--competition", "track1")
    arguments += ["--read", checkpoint.parent, *setting(CHECKPOINTS=checkpoint.parent)]
    interrupt(arguments, tmp_path, flag, "ibex", signal.SIGTERM, within=system)
    write_csv(checkpoint, [[" new"]])
    assert f"Starting again, since {checkpoint.parent} has changed" in cli(*arguments, status=0, within=system).stderr
    assert [row["raw_hypos"].split() for row in read_csv(tmp_path / "out/test1.predict.csv")] == [
        [word, "new"] for word in WORDS[:8]
    ]


@needs_confinement
def test_fresh_starts_again(data, tmp_path, flag):
    arguments = run_arguments(tmp_path, submission(tmp_path, model=STALLS), data, "--competition", "track1")
    interrupt(arguments, tmp_path, flag, "ibex", signal.SIGTERM)
    assert "Resuming" not in cli(*arguments, "--fresh", status=0).stderr
    assert (tmp_path / "out/submission.log").read_text().count("heard") == 12


@needs_confinement
def test_only_the_same_command_resumes_in_a_default_folder(data, tmp_path, monkeypatch, flag):
    submitted = submission(tmp_path, model=STALLS + "# It reads TEST_BEAM.")
    arguments = ["run", submitted, "--data", data, "--python", sys.executable, "--competition", "track1"]
    interrupt(arguments, tmp_path, flag, "ibex", signal.SIGTERM, out="cwd/runs/submission-data")
    assert "runs/submission-data-2/report.html" in cli(*arguments, "--set", "TEST_BEAM=8", status=0).stdout
    monkeypatch.setenv("SSH_TTY", "another terminal")
    done = cli(*arguments, status=0)
    assert "Resuming" in done.stderr and "runs/submission-data/report.html" in done.stdout


KEEPS_A_DIARY = (
    STALLS
    + """
    def __init__(self):
        assert not os.path.exists("diary")

    def accept_chunk(self, chunk):
        super().accept_chunk(chunk)
        if self.word in ("zebra", "walrus") and in_pass2():
            open("diary", "w").close()
"""
).replace("import Listener", "import Listener, in_pass2")


@needs_confinement
def test_what_an_interrupted_pass_2_wrote_is_gone_when_the_run_resumes(data, tmp_path, flag):
    arguments = run_arguments(tmp_path, submission(tmp_path, model=KEEPS_A_DIARY), data)
    interrupt(arguments, tmp_path, flag, "walrus", signal.SIGKILL, victim=1)
    assert (tmp_path / "out/.asr-challenge-work/workspace/submission/diary").exists()
    assert "Resuming" in cli(*arguments, status=0).stderr
