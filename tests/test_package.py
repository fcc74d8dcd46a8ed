"""The wheel, the docs' examples, the image's pins, and what earlier versions stored."""

import doctest
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from asr_challenge.output_folder import LEDGER
from asr_scoring.program import score_submission
from conftest import TESTS, cli, read_csv, read_json, submission

ROOT = TESTS.parent
STORED = sorted((TESTS / "stored").glob("format*"))


@pytest.mark.long
def test_the_wheel_runs_and_bundles_from_an_empty_folder(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    install = ["--python", tmp_path / "env/bin/python", "install", "--no-deps", *tmp_path.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    # The dependencies are borrowed. A plain path does not bring this checkout's editable install with it.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = tmp_path / "env/bin/asr-challenge"
    subprocess.run([installed, "run", submission(tmp_path), "--competition", "track1"], check=True)
    assert read_json(Path("runs/submission/metrics.json"))["splits"]["test2"]["utterances"] == 12
    subprocess.run([installed, "rank", "runs/submission"], check=True)
    for kind in "track2", "track1", "transcripts":
        subprocess.run([installed, "bundle", "--competition", kind], check=True)
        cli("bundle", "--competition", kind, "--out", "checkout", status=0)
        assert Path(f"dist/{kind}.zip").read_bytes() == Path(f"checkout/{kind}.zip").read_bytes()


def test_the_docs_examples():
    failed, attempted = doctest.testfile(str(ROOT / "docs/scoring.md"), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_image_has_the_normalizer_that_defines_the_scores():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = (ROOT / "docker/requirements.txt").read_text().replace("_", "-").split()
    assert [each for each in wanted if "==" in each and each in pinned] == ["whisper-normalizer==0.1.15"]


def test_ingestion_needs_only_the_standard_library():
    arguments = [sys.executable, "-S", "-m", "asr_ingestion", "--help"]
    assert "worker_data" in subprocess.check_output(arguments, cwd=ROOT / "ingestion_program", text=True)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_what_was_stored_still_opens(stored, data, tmp_path):
    """Each sample is the tests' own data and plain submission, as that format's first version wrote them."""
    cli("compare", stored / "run", stored / "run", status=0)
    cli("rank", stored / "run", status=0)
    if (stored / "run" / LEDGER).exists():
        copy = shutil.copytree(stored / "run", tmp_path / "copy")
        cli("score", data / "manifest/test1.csv", copy / "test1.predict.csv", "--out", copy, status=0)
    assert read_csv(Path("runs/ranking/ranking.csv"))[0]["cer"] == "0.0"

    # Only the dates may go stale.
    Path("mine.yaml").write_text(re.sub(r'"2030-', '"2999-', (stored / "competition.yaml").read_text()))
    cli("bundle", "--competition", "mine.yaml", "--data", data, status=0)

    inputs = tmp_path / "input"
    shutil.copytree(stored / "ref", inputs / "ref")
    folders = (stored / "input_data", submission(tmp_path), inputs / "res", stored / "worker_data")
    subprocess.run([sys.executable, "-m", "asr_ingestion", *folders], check=True)
    assert score_submission(inputs, tmp_path / "scored", stored / "worker_data")["splits"]["test1"]["cer"] == 0
