"""No command replaces what it did not write, and no failure costs an earlier result."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from conftest import (
    WORDS,
    cli,
    command,
    eventually,
    needs_confinement,
    needs_namespaces,
    read_csv,
    read_json,
    run_arguments,
    setting,
    submission,
    write_csv,
)
from streams import GOOD, files, record

BOARD = [("team", "system", "track", "cer"), ("a", "a", 1, 9)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def scored(tmp_path):
    """The arguments that score one utterance, with its partials."""
    manifest, predictions, partials, streaming = files(tmp_path, [GOOD])
    return ["score", manifest, predictions, "--partials", partials, "--streaming-manifest", streaming]


@pytest.mark.parametrize("name", ["scores.json", "test1.predict.csv"])
def test_run_replaces_no_file_of_the_users(data, tmp_path, name):
    mine = write_csv(tmp_path / "out" / name, [["mine"]])
    assert "not written by" in cli(*run_arguments(tmp_path, submission(tmp_path), data), status=2).stderr
    assert mine.read_text() == "mine\n"


def test_scoring_predictions_does_not_make_them_ours(data, tmp_path):
    out = tmp_path / "out"
    predictions = write_csv(out / "test1.predict.csv", [("id", "raw_hypos"), ("secretid0", "mine")])
    write_csv(out / "submission.log", [["my log"]])
    cli("score", data / "manifest/test1.csv", predictions, "--out", out, status=0)
    before = contents(out)
    done = cli(*run_arguments(tmp_path, submission(tmp_path), data), status=2)
    assert "not written by" in done.stderr and "Setup" not in done.stderr and contents(out) == before


@pytest.mark.parametrize("edited", [False, True], ids=["the user's own", "ours, edited"])
@pytest.mark.parametrize("name", ["test1.utterances.csv", "ranking.csv", "compare.json"])
def test_score_rank_and_compare_replace_no_file_of_the_users(scored, name, edited):
    arguments = scored
    if name == "ranking.csv":
        arguments = ["rank", write_csv(Path("board.csv"), BOARD)]
    elif name == "compare.json":
        cli(*scored, "--out", "run", status=0)
        arguments = ["compare", "run", "run"]
    if edited:
        cli(*arguments, "--out", "out", status=0)
    write_csv(Path("out", name), [["mine"]])
    before = contents(Path("out"))
    assert name in cli(*arguments, "--out", "out", status=2).stderr
    assert contents(Path("out")) == before


def test_a_failed_run_keeps_the_earlier_result(data, tmp_path):
    submitted, out = submission(tmp_path), tmp_path / "out"
    arguments = run_arguments(tmp_path, submitted, data, "--competition", "track1")
    cli(*arguments, status=0)
    (out / "notes.txt").write_text("mine")
    before, good = contents(out), (submitted / "model.py").read_text()
    cli(*arguments, "--python", "no-such-python", status=2)
    assert sorted(os.listdir(out)) == sorted(before)

    (submitted / "model.py").write_text("oops(")
    said = cli(*arguments, status=1).stdout
    assert "SyntaxError at model.py line 1" in said and "failed-run/report.html" in said and "was kept" in said
    assert contents(out) == before and read_json(out / "failed-run/metrics.json")["verdict"] == "failed"
    assert sorted(os.listdir(submitted)) == ["listener.py", "model.py"]

    (submitted / "model.py").write_text(good)
    cli(*arguments, "--splits", "test1", status=0)
    assert sorted(os.listdir(out)) == sorted(name for name in before if not name.startswith("test2"))


def test_partials_that_cannot_be_scored_keep_the_earlier_result(scored, tmp_path):
    cli(*scored, "--out", "out", status=0)
    before = contents(Path("out"))
    (tmp_path / "partials.json").write_text(json.dumps({"u0": record([(2.0, "turn on")])}))
    assert "before the end of its audio" in cli(*scored, "--out", "out", status=2).stderr
    assert contents(Path("out")) == before and sorted(os.listdir("out")) == sorted(before)


def test_two_runs_never_share_a_default_folder(data, tmp_path):
    for team, example in ("alice", "accepted/plain"), ("bob", "accepted/always_empty"):
        submitted = submission(tmp_path / team, example)
        cli("run", submitted, "--data", data, "--python", sys.executable, "--competition", "track1", status=0)
    assert [read_json(Path(f"runs/submission-data{end}/scores.json"))["cer"] for end in ("", "-2")] == [0, 100]


def test_a_default_folder_is_used_again_only_for_the_very_same_result(scored, tmp_path):
    for text in "turn on", "turn on", "turn off":
        write_csv(tmp_path / "predict.csv", [("id", "raw_hypos"), ("u0", text)])
        cli(*scored[:3], status=0)
    assert {path.name: read_json(path / "scores.json")["wer"] for path in Path("runs").iterdir()} == {
        "predict-scored": 0,
        "predict-scored-2": 50,
    }


@pytest.mark.parametrize(
    "changed", ["track2.zip", "worker_data/track2/input/mine.txt", "worker_data/track2/reference/manifest/test1.csv"]
)
def test_bundle_replaces_its_own_output_until_the_user_changes_it(data, changed):
    for _ in range(2):
        cli("bundle", "--data", data, status=0)
    path = Path("dist", changed)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("mine.txt", "mine")
    else:
        path.write_text("mine")
    before = path.read_bytes()
    assert "did not write" in cli("bundle", "--data", data, status=2).stderr
    assert path.read_bytes() == before


class SmallDisk:
    """A real file system of 4 MB. Commands see it at `path`, and the test at `seen`."""

    def __init__(self, path, holder):
        self.path, self.seen = path, Path(f"/proc/{holder}/root{path}")
        self.within = ("nsenter", "--target", str(holder), "--user", "--mount", "--preserve-credentials", "--wd=.")

    def fill(self):
        with pytest.raises(OSError, match="No space"):
            (self.seen / "filler").write_bytes(bytes(2**23))

    def make_room(self):
        (self.seen / "filler").unlink()


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo && read line'
    arguments = ["unshare", "-Urm", "sh", "-c", script, tmp_path / "disk"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield SmallDisk(tmp_path / "disk", holder.pid)


@needs_namespaces
def test_a_full_disk_in_score_costs_nothing(scored, disk):
    arguments = [*scored, "--out", disk.path / "out"]
    cli(*arguments, status=0, within=disk.within)
    before = contents(disk.seen / "out")
    disk.fill()
    assert "No space left" in cli(*arguments, status=2, within=disk.within).stderr
    assert contents(disk.seen / "out") == before
    disk.make_room()
    cli(*arguments, status=0, within=disk.within)


WAITS_AT_IBEX = """
import os, time
from listener import Listener

class Model(Listener):
    def answer(self, word):
        print("heard", word)
        while word == "ibex" and os.path.exists(os.environ["WAIT_WHILE"]):
            time.sleep(0.01)
        if os.environ["WHO_WRITES"] == "the model":
            with open("notes", "ab") as notes:
                notes.write(bytes(5000))
        return word + " " * 5000
"""


@needs_namespaces
@needs_confinement
@pytest.mark.parametrize("who", ["the supervisor", "the model"])
def test_a_run_resumes_after_a_full_disk(data, tmp_path, flag, disk, scored, who):
    out, seen = disk.path / "out", disk.seen / "out"
    cli(*scored, "--out", out, status=0, within=disk.within)
    before = contents(seen)
    arguments = run_arguments(disk.path, submission(tmp_path, model=WAITS_AT_IBEX), data, "--competition", "track1")
    arguments += ["--workers", 1, *setting(WHO_WRITES=who, WAIT_WHILE=flag)]
    log = seen / ".asr-challenge-work/input/res/submission.log"
    with subprocess.Popen([*disk.within, *command(*arguments)], stderr=subprocess.PIPE, text=True) as running:
        eventually(lambda: log.exists() and "ibex" in log.read_text())
        disk.fill()
        flag.unlink()
        said = running.stderr.read()
    assert running.returncode == 2 and "No space left" in said and "same command to resume" in said
    assert contents(seen) == before
    cli(*arguments, status=2, within=disk.within)  # Trying again too soon costs nothing either.

    disk.make_room()
    assert "Resuming" in cli(*arguments, status=0, within=disk.within).stderr
    assert [row["raw_hypos"].strip() for row in read_csv(seen / "test1.predict.csv")] == WORDS[:8]
    assert (seen / "submission.log").read_text().count("heard alpaca") == 1


def test_a_moved_folder_is_still_ours(scored):
    cli(*scored, "--out", "here", status=0)
    shutil.move("here", "there")
    cli(*scored[:3], "--out", "there", status=0)
    assert list(read_json(Path("there/scores.json"))) == ["cer", "wer"]
