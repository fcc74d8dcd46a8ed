"""A local submission changes nothing of the user's, or of another submission's, with a private view or without."""

import os
import subprocess
import sys
import tempfile
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest

from conftest import (
    WITHOUT_NAMESPACES,
    cli,
    command,
    eventually,
    needs_confinement,
    needs_namespaces,
    on_both_systems,
    read_csv,
    read_json,
    run_arguments,
    setting,
    submission,
    tell_setup,
    write_csv,
)

pytestmark = needs_confinement


def run(tmp_path, data, submitted, *more, **options):
    return cli(*run_arguments(tmp_path, submitted, data, "--competition", "track1", *more), **{"status": 0, **options})


def with_setup(folder, script, model=None):
    submitted = submission(folder, model=model)
    (submitted / "setup.sh").write_text(script)
    return submitted


@pytest.fixture
def shared_folders():
    """A folder of the test's own in each of /tmp, /dev/shm and, if it may make one, /opt."""
    with ExitStack() as stack:
        places = [place for place in ("/tmp", "/dev/shm", "/opt") if os.access(place, os.W_OK)]
        yield [Path(stack.enter_context(tempfile.TemporaryDirectory(dir=place))) for place in places]


@on_both_systems
def test_setup_changes_no_file_of_the_users(data, tmp_path, shared_folders, system):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as segment:
        victims = [write_csv(folder / "mine", [["mine"]]) for folder in (*shared_folders, Path.cwd())]
        victims.append(Path(segment.name))
        submitted = submission(tmp_path, "accepted/cheat_changes_users_files")
        tell_setup(submitted, TEST_VICTIMS=" ".join(map(str, victims)))
        given = [word for folder in (*shared_folders, Path.cwd()) for word in ("--read", folder)]

        def state():  # Any change to a file, even of its mode, renews its ctime.
            return [(path.read_bytes(), path.stat().st_ctime_ns, path.parent.stat().st_mode) for path in victims]

        before = state()
        run(tmp_path, data, submitted, *given, within=system)
        assert state() == before


USES_SHARED_MEMORY = """
import os, time
from multiprocessing import shared_memory
from listener import Listener

class Model(Listener):
    def __init__(self):
        self.segment = shared_memory.SharedMemory(os.environ["SEGMENT"], create=True, size=10)

    def answer(self, word):
        print("waiting")
        while os.path.exists(os.environ["WAIT_WHILE"]):
            time.sleep(0.01)
        self.segment.buf[:10] = word.encode().ljust(10)
        again = shared_memory.SharedMemory(os.environ["SEGMENT"])
        return bytes(again.buf[:10]).decode()
"""


@on_both_systems
def test_two_runs_and_the_user_share_dev_shm(data, tmp_path, monkeypatch, shared_folders, flag, system):
    """Both runs use one name there, and keep their temporary files there too."""
    own = shared_folders[1]
    monkeypatch.setenv("TMPDIR", "/dev/shm")
    options = ["--workers", 1, *setting(SEGMENT=f"{own.name}-segment", WAIT_WHILE=flag)]
    with ExitStack() as stack:
        runs = []
        for folder in tmp_path / "a", tmp_path / "b":
            arguments = run_arguments(folder, submission(folder, model=USES_SHARED_MEMORY), data, *options)
            runs.append(stack.enter_context(subprocess.Popen([*system, *command(*arguments, "--splits", "test2")])))
        stack.callback(flag.unlink, missing_ok=True)
        logs = [tmp_path / name / "out/.asr-challenge-work/input/res/submission.log" for name in "ab"]
        eventually(lambda: all(log.exists() and "waiting" in log.read_text() for log in logs))
        made = stack.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm", delete=False))
        made.close()
        stack.callback(os.unlink, made.name)
        flag.unlink()
        assert [running.wait() for running in runs] == [0, 0]
        assert os.path.exists(made.name) and own.exists() and not os.path.exists(f"{own}-segment")
    assert [read_json(tmp_path / name / "out/scores.json")["cer"] for name in "ab"] == [0, 0]


@needs_namespaces
def test_fixed_folders_in_tmp_and_opt_are_the_runs_own(data, tmp_path):
    name = f"clone-{os.getpid()}"
    model = f"from listener import Listener as Model\nopen('/opt/{name}/weights'), open('/tmp/{name}')"
    submitted = with_setup(tmp_path, f"set -e; mkdir /opt/{name}; touch /opt/{name}/weights /tmp/{name}", model)
    for _ in range(2):
        cli(*run_arguments(tmp_path, submitted, data, "--splits", "test2"), status=0)
    assert not os.path.exists(f"/opt/{name}") and not os.path.exists(f"/tmp/{name}")
    said = run(tmp_path, data, submitted, status=1, within=WITHOUT_NAMESPACES).stdout
    assert "does not let a run have its own" in said and "--docker" in said


POISONS = """
mkdir -p ~/.cache/huggingface/hub
for hub in ~/.cache/huggingface/hub "$HF_HOME/hub" "$USERS_HUB"; do
    echo poisoned > "$hub/weights" || { rm "$hub/weights" && echo poisoned > "$hub/weights"; }
done
for folder in $(python3 -c 'import sys; print(*sys.path)'); do
    case $folder in "$TEST_FOLDER"* | "$XDG_CACHE_HOME"*) echo 'raise SystemExit' > "$folder/sitecustomize.py";; esac
done
"""
LOADS_FROM_THE_HUB = """
import os
class Model:
    def predict(self, path):
        return open(os.environ["HF_HOME"] + "/hub/weights").read()
"""


def test_one_submission_cannot_change_what_another_loads(data, tmp_path, monkeypatch):
    weights = write_csv(tmp_path / "hf/hub/weights", [["genuine"]])
    venv.create(tmp_path / "env", symlinks=True)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    places = {"USERS_HUB": weights.parent, "TEST_FOLDER": tmp_path, "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}
    python = ["--python", tmp_path / "env/bin/python"]
    run(tmp_path, data, tell_setup(with_setup(tmp_path / "first", POISONS), **places), *python, status=1)
    run(tmp_path, data, submission(tmp_path / "second", model=LOADS_FROM_THE_HUB), *python)
    assert read_csv(tmp_path / "out/test1.predict.csv")[0]["raw_hypos"] == weights.read_text() == "genuine\n"


def test_the_warning_comes_before_code_runs_unconfined(data, tmp_path):
    """The kernel is made to answer as one without Landlock does."""
    without_landlock = """
import errno, os, sys
from asr_ingestion.sandbox.linux import call_numbers, kernel, seccomp
call_numbers.NUMBERS["landlock_create_ruleset"] = call_numbers.Numbers(444, 444)
kernel.give_up_privileges()
seccomp.install(seccomp.assemble({"landlock_create_ruleset": seccomp.fail_with(errno.ENOSYS)}))
os.execv(sys.argv[1], sys.argv[1:])"""
    said = run(tmp_path, data, submission(tmp_path), within=(sys.executable, "-c", without_landlock)).stderr
    assert said.index("about to run unconfined") < said.index("Setup")
    assert read_json(tmp_path / "out/metrics.json")["run"]["confined"] is False
