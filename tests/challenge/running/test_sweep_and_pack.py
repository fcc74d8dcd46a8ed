"""`sweep`, and `pack` and `check`, which see a submission as a worker would."""

import os
import shutil
import signal
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from asr_challenge.submission import packing
from asr_challenge.submission.files import files_of
from asr_scoring import InputError
from conftest import (
    WORKS_FOR_ITS_ANSWER,
    busy_machine,
    cli,
    command,
    competition_file,
    eventually,
    needs_confinement,
    read_csv,
    read_json,
    require_a_quiet_machine,
    submission,
    write_csv,
)

TUNABLE = """
import os, time
from pathlib import Path
from listener import Listener

print("set up at", Path("stamp").read_text())
assert not Path("left behind").exists() or Path("left behind").read_text() == os.environ["CARE"]
Path("left behind").write_text(os.environ["CARE"])

class Model(Listener):
    def answer(self, word):
        time.sleep({"much": 0.6, "none": 0, "wasted": 1.2}[os.environ["CARE"]])
        return word if os.environ["CARE"] == "much" else word + " x"
"""


@pytest.mark.long
def test_a_sweep_sets_up_once_marks_the_frontier_and_skips_what_it_has(tmp_path, data):
    folder = submission(tmp_path, model=TUNABLE)
    (folder / "setup.sh").write_text("date +%N > stamp")
    arguments = [
        "sweep",
        folder,
        "--data",
        data,
        "--python",
        sys.executable,
        "--limit",
        2,
        "--splits",
        "test2",
        "--out",
        "out",
    ]

    said = cli(*arguments, "--set", "CARE=much,none,wasted", status=0).text

    rows = read_csv(Path("out/sweep.csv"))
    assert [(row["CARE"], row["frontier"], row["estimate"]) for row in rows] == [
        ("much", "1", "1"),
        ("none", "1", "1"),
        ("wasted", "0", "1"),
    ]
    assert len({Path("out", row["folder"], "submission.log").read_text().splitlines()[0] for row in rows}) == 1
    assert "estimates" in said and "--limit 2" in said and "CARE=much" in Path("out/sweep.html").read_text()
    assert sorted(path.name for path in Path("out").glob(".*")) == [
        ".asr-challenge-files.json",
        ".asr-challenge-runs.json",
    ]

    assert cli(*arguments, "--set", "CARE=none,much", status=0).text.count("done before") == 2
    (folder / "weights.bin").write_text("changed")
    assert "done before" not in cli(*arguments, "--set", "CARE=none", status=0).text
    assert len(list(Path("out").glob("CARE=none-*"))) == 2


@needs_confinement
def test_a_point_is_run_again_when_its_checkpoint_changes(tmp_path, data):
    checkpoint = tmp_path / "checkpoint/weights.bin"
    checkpoint.parent.mkdir()
    checkpoint.write_text("first")
    model = "import os\nfrom listener import Listener as Model\nopen(os.environ['FOLDER'] + '/weights.bin').read()"
    arguments = ["sweep", submission(tmp_path, model=model), "--competition", "track1", "--data", data]
    arguments += ["--python", sys.executable, "--set", f"FOLDER={checkpoint.parent}", "--read", checkpoint.parent]
    assert ["done before" in cli(*arguments, status=0).text for _ in range(2)] == [False, True]
    checkpoint.write_text("retrained")
    assert "done before" not in cli(*arguments, status=0).text


def sweep_of(folder, data):
    return ["sweep", folder, "--competition", "track1", "--data", data, "--splits", "test2", "--python", sys.executable]


@needs_confinement
def test_a_repeated_sweep_runs_nothing(tmp_path, data, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    write_csv(tmp_path / "home/.config/pip/pip.conf", [["[global]"]])
    folder = submission(tmp_path)
    (folder / "setup.sh").write_text("cat ~/.config/pip/pip.conf")
    arguments = [*sweep_of(folder, data), "--set", "A=1,2"]
    assert [cli(*arguments, status=0).text.count("done before") for _ in range(2)] == [0, 2]


def test_a_point_is_run_again_when_a_module_of_its_python_changes(tmp_path, data):
    venv.create(tmp_path / "env", symlinks=True)
    module = write_csv(next(tmp_path.glob("env/lib/*/site-packages")) / "mine.py", [["pass"]])
    folder = submission(tmp_path, model="import mine\nclass Model:\n    predict = lambda self, path: 'a'")
    arguments = [*sweep_of(folder, data), "--python", tmp_path / "env/bin/python", "--set", "A=1"]
    assert ["done before" in cli(*arguments, status=0).text for _ in range(2)] == [False, True]
    module.write_text("changed = True")
    assert "done before" not in cli(*arguments, status=0).text


@pytest.mark.parametrize("place", ["mlruns", "wandb", ".cache"])
def test_a_point_is_not_reused_with_other_weights_wherever_they_lie(tmp_path, data, place):
    model = f"import glob\nfrom listener import Listener as Model\nprint('Has', glob.glob('{place}/*'))"
    folder = submission(tmp_path, model=model)
    weights = write_csv(folder / place / "weights.bin", [["first"]])
    arguments = [*sweep_of(folder, data), "--set", "A=1", "--out", "out"]
    said = cli(*arguments, status=0).text
    has_run_with_them = "weights.bin" in next(Path("out").glob("A=1*/submission.log")).read_text()
    weights.write_text("retrained")
    assert ("done before" not in cli(*arguments, status=0).text) == has_run_with_them
    assert has_run_with_them == ("weights.bin" in str(files_of(folder).chosen)) == ("Left out" not in said)


@pytest.mark.alone
@needs_confinement
def test_a_disturbed_point_does_not_replace_a_clean_one(tmp_path, data):
    folder = submission(tmp_path, model=WORKS_FOR_ITS_ANSWER)
    arguments = ["sweep", folder, "--data", data, "--splits", "test2", "--python", sys.executable, "--set", "A=1"]
    require_a_quiet_machine()
    cli(*arguments, "--out", "out", status=0)
    (scores,) = Path("out").glob("A=1*/scores.json")
    clean = scores.read_bytes()
    with busy_machine():
        cli(*arguments, "--out", "out", "--fresh")
    assert scores.read_bytes() == clean


def test_a_short_time_limit_is_not_held_against_the_size_of_another_test_set(tmp_path):
    slow = "import time\nclass Model:\n    def predict(self, path):\n        time.sleep(0.3)\n        return 'a'"
    arguments = ["pack", submission(tmp_path, model=slow), "--python", sys.executable, "--competition"]
    said = cli(*arguments, competition_file(tmp_path, "track1", device="cpu", time_limit=900), status=0).text
    assert "size of the test set is not known" in said
    cli(*arguments, competition_file(tmp_path, "track1", device="cpu", time_limit=900, test_hours=0.5), status=0)
    cli(*arguments, competition_file(tmp_path, "track1", device="cpu", time_limit=900, test_hours=500), status=1)


TAKES_EVERY_CPU = """
import hashlib, os
from concurrent.futures import ThreadPoolExecutor

class Model:
    def predict(self, path):
        with ThreadPoolExecutor(cpus := len(os.sched_getaffinity(0))) as threads:
            list(threads.map(lambda _: hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000), range(cpus)))
        return "a"
"""


@pytest.mark.alone
@needs_confinement
def test_check_names_the_variables_that_limit_a_models_threads(tmp_path):
    require_a_quiet_machine()
    mine = competition_file(tmp_path, "track1", device="cpu")
    said = cli("check", submission(tmp_path, model=TAKES_EVERY_CPU), "--competition", mine, "--python", sys.executable)
    assert "OPENBLAS_NUM_THREADS" in said.text and "model processes: 1 to " in said.text


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGHUP"])
def test_a_check_that_is_killed_leaves_no_copy_for_long(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache := tmp_path / "cache"))
    folder = submission(tmp_path, model="import time\nopen('started', 'w')\ntime.sleep(100)")
    (folder / "weights.bin").write_text("large")
    with subprocess.Popen(command("check", folder, "--python", sys.executable)) as checking:
        eventually(lambda: any("started" in names for _, _, names in os.walk(cache)))
        cli("--version")
        assert list(cache.rglob("weights.bin"))
        checking.send_signal(getattr(signal, ending))
    eventually(lambda: cli("--version") and not list(cache.rglob("weights.bin")))


@needs_confinement
def test_a_requirement_that_is_a_file_of_this_computer_is_not_ready(tmp_path):
    folder, other = submission(tmp_path), tmp_path / "elsewhere/more.txt"
    other.parent.mkdir()
    other.write_text("numpy")
    (folder / "requirements.txt").write_text(f"-r {other.as_uri()}")
    assert "more.txt" in cli("check", folder, "--competition", "track1", "--python", sys.executable, status=1).text


def test_a_point_that_fails_does_not_stop_the_others(tmp_path, data):
    model = "import os\nfrom listener import Listener as Model\nint(os.environ['SIZE'])"
    arguments = ["--competition", "track1", "--data", data, "--python", sys.executable, "--set", "SIZE=../x,1"]
    said = cli("sweep", submission(tmp_path, model=model), *arguments, status=1).text
    assert "failed at stage trial" in said and "the best" in said


def test_pack_leaves_out_what_is_local_and_its_zip_is_the_same_submission(tmp_path, data):
    folder = submission(tmp_path, model="from listener import Listener as Model\nprint('Loading my weights')")
    for name in (
        ".venv/pyvenv.cfg",
        "env/conda-meta/history",
        ".git/config",
        "runs/a/.asr-challenge-files.json",
        "lib/a.py",
    ):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    (folder / "same.py").symlink_to("lib/a.py")
    data.rename(folder / "data")
    track1 = ["--competition", "track1", "--python", sys.executable]

    said = cli("pack", folder, *track1, "--show-output", "--out", folder / "mine.zip", status=0).text

    assert zipfile.ZipFile(folder / "mine.zip").namelist() == ["lib/a.py", "listener.py", "model.py", "same.py"]
    assert "Loading my weights" in said and "data (a data folder)" in said
    cli("run", folder, *track1, "--data", folder / "data", "--out", "out", status=0)
    assert read_json(Path("out/metrics.json"))["run"]["submission"] == files_of(folder / "mine.zip").digest
    assert "not written by asr-challenge" in cli("pack", folder, *track1, "--out", folder / "model.py", status=2).text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "A=1"),
        ("setup.sh", "export HF=" + "hf_" + "aB3" * 12),
        ("setup.sh", "git clone https://me:" + "hunter22@example.org/model"),
        ("id_ed25519", "-----BEGIN OPENSSH " + "PRIVATE KEY-----"),
        ("config.yaml", "wandb_api_key: " + "0123abcd" * 5),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_is_refused_and_not_shown(tmp_path, name, text, encoding):
    folder = submission(tmp_path)
    (folder / name).write_text(text, encoding=encoding)
    with pytest.raises(InputError, match=f"--allow-secret {name}") as refusal:
        packing.choose_files(folder)
    assert text[-8:] not in str(refusal.value) and name in packing.choose_files(folder, [name]).files
    with pytest.raises(InputError, match=f"--allow-secret {name}"):
        packing.as_zip(Path(shutil.make_archive("mine", "zip", folder)), tmp_path, [])


def test_what_only_resembles_a_secret_is_packed(tmp_path):
    folder = submission(tmp_path, model='hf_hub_download(token=os.environ["HF_TOKEN"], revision="' + "ab12" * 10 + '")')
    (folder / "setup.sh").write_text("git clone https://me:${TOKEN}@example.org/a; curl http://example.org:8080/@me")
    (folder / "vocab.json").write_text('{"unk_token": "<unk>", "secret": 1204}')
    assert len(packing.choose_files(folder).files) == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import yaml", "No module named 'yaml'"),
        pytest.param("open({weights!r}).read()", "weights.bin", marks=needs_confinement),
        ("import os; os.environ['MY_WEIGHTS']", "KeyError"),
    ],
)
def test_what_only_this_computer_has_is_not_ready(tmp_path, monkeypatch, line, cause):
    weights = tmp_path / "weights.bin"
    weights.write_text("weights")
    monkeypatch.setenv("MY_WEIGHTS", "here")
    folder = submission(tmp_path, model=f"from listener import Listener as Model\n{line.format(weights=str(weights))}")
    said = cli("pack", folder, "--competition", "track1", "--python", sys.executable, status=1).text
    assert cause in said and "Not ready to submit." in said and not Path("dist").exists()


def test_a_link_that_leads_outside_is_refused(tmp_path):
    folder = submission(tmp_path)
    (folder / "weights").symlink_to(tmp_path / "cwd")
    assert "a worker will not have" in cli("check", folder, status=2).text
