"""A tiny data folder whose audio a few lines of code can recognize, and ways to run the command on it."""

import csv
import json
import os
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from asr_challenge import assets
from asr_ingestion import kernel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
# A clip holds silence and then one constant level, which submissions/listener.py turns back into its word.
WORDS = ["zebra", "walrus", "quokka", "narwhal", "ibex", "gecko", "ferret", "emu", "dingo", "cobra", "bison", "alpaca"]
SPLITS = {"test1": range(8), "test2": range(8, 12)}
STREAMED = (0, 1, 8)

needs_confinement = pytest.mark.skipif(kernel.landlock_abi() < kernel.REQUIRED_ABI, reason="needs Linux 6.12 or later")


def needs(program):
    """CI installs every program, so there a missing one is a failure."""
    return pytest.mark.skipif(not shutil.which(program) and not os.environ.get("FULL_TESTS"), reason=f"needs {program}")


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


@pytest.fixture
def data(tmp_path):
    return make_data(tmp_path / "data")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Tests leave nothing in the checkout or in the user's cache."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


def command(*arguments):
    return [sys.executable, "-m", "asr_challenge", *map(str, arguments)]


def cli(*arguments, status=None):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=400)
    done.text = done.stdout + done.stderr
    assert "fault in asr-challenge" not in done.text and "asr_challenge/cli.py" not in done.text, done.text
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


def fake_gpus(folder, monkeypatch):
    (folder / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A'; echo 'GPU 1: B'\n")
    (folder / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def assert_no_secrets(text):
    assert not [secret for secret in ("secretid", "secretspeaker", *WORDS[:4], *WORDS[8:]) if secret in text]
