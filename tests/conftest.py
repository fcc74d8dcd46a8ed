"""A tiny data folder whose audio a few lines of code can recognize, and ways to run the command on it."""

import csv
import fcntl
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import wave
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from hypothesis import settings
from playwright.sync_api import sync_playwright

import forked
from asr_challenge import assets
from asr_ingestion.machine import usage
from asr_ingestion.machine.capacity import allowed_cpus
from asr_ingestion.sandbox import abilities

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would spin at each of the tests' many starts.

pytest_plugins = ["stand_in_codabench.fixtures"]

TESTS = Path(__file__).parent
# A clip holds silence and then one constant level, which submissions/listener.py turns back into its word.
WORDS = ["zebra", "walrus", "quokka", "narwhal", "ibex", "gecko", "ferret", "emu", "dingo", "cobra", "bison", "alpaca"]
SPLITS = {"test1": range(8), "test2": range(8, 12)}
STREAMED = (0, 1, 8)

needs_confinement = pytest.mark.skipif(bool(abilities.of_this_kernel().obstacle), reason="needs Linux with Landlock")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def write_csv(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(path.read_bytes())


def write_wav(path, pcm):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(pcm)


def make_data(folder):
    for split, numbers in SPLITS.items():
        for n in numbers:
            write_wav(folder / f"audio/{n}.wav", bytes(3200) + (n + 1).to_bytes(2, "little") * (3000 + 100 * n))
        rows = [(f"secretid{n}", f"secretspeaker{n % 4}", "ALS", f"audio/{n}.wav", WORDS[n]) for n in numbers]
        write_csv(folder / f"manifest/{split}.csv", [("id", "speaker", "etiology", "audio_filepath", "text"), *rows])
        onsets = [(f"secretid{n}", 0.0987) for n in numbers if n in STREAMED]
        write_csv(folder / f"manifest/{split}_streaming.csv", [("id", "mfa_speech_start"), *onsets])
    return folder


def stream_more(folder, counts):
    """Gives each split that many streamed utterances, by listing its first recording again."""
    for split, count in counts.items():
        first = read_csv(folder / f"manifest/{split}.csv")[0]
        rows = [{**first, "id": f"secretid-{split}-{n}"} for n in range(count)]
        write_csv(folder / f"manifest/{split}.csv", [first.keys(), *(row.values() for row in rows)])
        onsets = [(row["id"], 0.0987) for row in rows]
        write_csv(folder / f"manifest/{split}_streaming.csv", [("id", "mfa_speech_start"), *onsets])


@pytest.fixture
def data(tmp_path):
    return make_data(tmp_path / "data")


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """One for all of pytest's workers."""
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if os.environ.get("PYTEST_XDIST_WORKER") else folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=os.getuid() != 0)


@pytest.fixture(autouse=True)
def own_folders(tmp_path, common_folder, monkeypatch):
    """Tests leave nothing in the checkout or in the user's cache."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    monkeypatch.setenv("XDG_CACHE_HOME", str(common_folder / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def turn(request, common_folder):
    """A test marked `alone` makes load, or must see none, so no other test runs beside it."""
    with (common_folder / "queue.lock").open("w") as queue, (common_folder / "machine.lock").open("w") as running:
        fcntl.flock(queue, fcntl.LOCK_EX)  # So that a waiting test is not overtaken.
        fcntl.flock(running, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With FULL_TESTS=1, as in CI, a test that cannot run fails."""
    report = yield
    if report.skipped and os.environ.get("FULL_TESTS"):
        report.outcome, report.longrepr = (
            "failed",
            f"FULL_TESTS is set, and this test cannot run. {report.longrepr[-1]}",
        )
    return report


def pytest_collection_modifyitems(items):
    """Those that run alone come last, so that no worker waits for long."""
    items.sort(key=lambda item: bool(item.get_closest_marker("alone")))


def require_a_quiet_machine():
    for _ in range(40):
        before = usage.load(allowed_cpus())
        time.sleep(0.5)
        if usage.load(allowed_cpus()).since(before).busy < 0.05:
            return
    pytest.skip("needs an idle machine")


WORKS_FOR_ITS_ANSWER = """
import time
from listener import Listener

class Model(Listener):
    def answer(self, word):
        print("working on", word)
        until = time.process_time() + 0.1 * (word in ("zebra", "walrus", "dingo"))
        while time.process_time() < until:
            pass
        return word
"""


@contextmanager
def busy_machine():
    """Each process has a session of its own, since Linux may share the CPUs between sessions."""
    spin = ["sh", "-c", "while :; do :; done"]
    busy = [subprocess.Popen(spin, start_new_session=True) for _ in range(2 * len(allowed_cpus()))]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _succeeds(*arguments):
    return bool(shutil.which(arguments[0])) and not subprocess.run(arguments, capture_output=True).returncode


needs_namespaces = pytest.mark.skipif(not _succeeds("unshare", "-Urm", "true"), reason="needs user namespaces")
# Starts a command on a system that allows no private view, as Ubuntu 24.04 and containers do not.
WITHOUT_NAMESPACES = ("unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh")
on_both_systems = pytest.mark.parametrize(
    "system", [pytest.param((), id="as it is"), pytest.param(WITHOUT_NAMESPACES, id="no view", marks=needs_namespaces)]
)


def command(*arguments):
    return [sys.executable, "-m", "asr_challenge", *map(str, arguments)]


def cli(*arguments, status=None, within=()):
    """`within` is a command that starts ours, such as one that changes what the system allows."""
    if within:
        done = subprocess.run([*within, *command(*arguments)], capture_output=True, text=True, timeout=400)
    else:
        done = forked.run(list(map(str, arguments)), timeout=400)
    done.text = done.stdout + done.stderr
    assert "fault in asr-challenge" not in done.text and "asr_challenge/cli/" not in done.text, done.text
    assert status is None or done.returncode == status, done.text
    return done


def competition_file(folder, kind="track2", edit=None, **options):
    document = yaml.safe_load(assets.COMPETITIONS[kind].read_bytes())
    document["asr_challenge"].update(options)
    if edit:
        edit(document)
    (folder / "mine.yaml").write_text(yaml.safe_dump(document))
    return folder / "mine.yaml"


def submission(folder, example=None, model=None):
    """A copy of an example, or the given model.py, with listener.py beside it."""
    target = folder / "submission"
    shutil.copytree(TESTS / "submissions" / (example or "accepted/plain"), target)
    shutil.copy(TESTS / "submissions/listener.py", target)
    if model:
        (target / "model.py").write_text(model)
    return target


def run_arguments(folder, submitted, data, *more):
    return ["run", submitted, "--data", data, "--python", sys.executable, "--out", folder / "out", *more]


def setting(**variables):
    return [word for name, value in variables.items() for word in ("--set", f"{name}={value}")]


def tell_setup(submitted, **variables):
    """--set reaches only the model."""
    if (script := submitted / "setup.sh").exists():
        exports = "".join(f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items())
        script.write_bytes(exports.encode() + script.read_bytes())
    return submitted


@pytest.fixture
def flag():
    """A file whose presence a model can see without being given it. That rules out /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield write_csv(Path(folder, "flag"), [])


def fake_gpus(folder, monkeypatch):
    (folder / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A'; echo 'GPU 1: B'\n")
    (folder / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def assert_no_secrets(text):
    assert not [secret for secret in ("secretid", "secretspeaker", *WORDS[:4], *WORDS[8:]) if secret in text]
