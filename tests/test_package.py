"""The wheel, the docs' examples, the image's pins, and what earlier versions stored."""

import ast
import doctest
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import typing
from importlib.metadata import packages_distributions
from pathlib import Path
from zipfile import ZipFile

import pytest

import asr_ingestion.record
import asr_scoring.documents
from asr_challenge.store.ledger import LEDGER
from asr_ingestion import INGESTION_PACKAGE
from asr_scoring import SCORING_PACKAGE
from asr_scoring.program import score_submission
from conftest import TESTS, cli, read_csv, read_json, submission
from worker import unzip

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
    subprocess.run([installed, "rank", "runs/submission", "--admit", "submission"], check=True)  # It hears no speech.
    for kind in "track2", "track1", "transcripts":
        subprocess.run([installed, "bundle", "--competition", kind], check=True)
        cli("bundle", "--competition", kind, "--out", "checkout", status=0)
        assert Path(f"dist/{kind}.zip").read_bytes() == Path(f"checkout/{kind}.zip").read_bytes()

    # The starting kit's own copy of the tool is the same as the wheel that was built.
    kit = unzip(unzip("dist/transcripts.zip", Path("bundle")) / "starting_kit.zip", Path("kit"))
    (carried,), (built,) = kit.glob("asr-challenge-tool/*.whl"), tmp_path.glob("*.whl")
    ours, theirs = ({name for name in ZipFile(each).namelist() if "dist-info" not in name} for each in (carried, built))
    assert ours == theirs
    subprocess.run([*pip, *install[:-1], "--force-reinstall", carried], check=True)
    subprocess.run([installed, "check", kit, "--competition", kit / "asr-challenge-tool/competition.yaml"], check=True)


@pytest.mark.long
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the lowest versions have no wheels for this Python")
def test_the_lowest_versions_that_are_allowed_work(tmp_path):
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [each.replace(">=", "==") for each in wanted]
    assert all("==" in each for each in lowest)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--no-compile", "--only-binary", "av", ROOT, *lowest], check=True)
    for arguments in (
        ["run", "--help"],
        ["run", submission(tmp_path), "--competition", "track1", "--python", sys.executable, "--out", "out"],
        ["rank", "out", "--admit", "out"],
        ["bundle"],
    ):
        subprocess.run([tmp_path / "env/bin/asr-challenge", *arguments], check=True)


def test_the_docs_examples():
    failed, attempted = doctest.testfile(str(ROOT / "docs/scoring.md"), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_the_image_has_the_normalizer_that_defines_the_scores():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = (ROOT / "docker/requirements.txt").read_text().replace("_", "-").split()
    modules = {name.partition(".")[0] for name in outside_the_standard_library(imported_by(SCORING_PACKAGE))} - {""}
    modules -= {"pyarrow", "python_calamine", "webvtt"}  # They read users' files, which never reach a worker.
    packages = {packages_distributions()[name][0].replace("_", "-").lower() for name in modules}
    assert packages <= {each.partition("==")[0].lower() for each in pinned}
    assert {each for each in wanted if "==" in each} <= set(pinned)


def imported_by(folder):
    """Every module that any line imports, with a leading dot if it is relative."""
    nodes = [node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return names | {"." * node.level + (node.module or "") for node in nodes if isinstance(node, ast.ImportFrom)}


def outside_the_standard_library(modules):
    return {module for module in modules if module.partition(".")[0] not in sys.stdlib_module_names}


def test_ingestion_imports_only_the_standard_library_and_the_models_process_nothing_of_ours():
    """numpy is the submission's own, and is imported in its process."""
    others = outside_the_standard_library(imported_by(INGESTION_PACKAGE))
    assert {module for module in others if not module.startswith(".")} == {"numpy"}
    assert outside_the_standard_library(imported_by(INGESTION_PACKAGE / "untrusted")) == {"numpy"}


def shape(kind):
    """A type with its TypedDicts spelled out, so that two definitions of it can be compared."""
    if typing.is_typeddict(kind):
        return {key: (key in kind.__required_keys__, shape(each)) for key, each in typing.get_type_hints(kind).items()}
    return typing.get_origin(kind) or kind, [shape(each) for each in typing.get_args(kind)]


def test_both_programs_agree_on_ingestion_json():
    assert shape(asr_ingestion.record.Record) == shape(asr_scoring.documents.Record)
    assert asr_ingestion.record.RECORD == asr_scoring.documents.RECORD


def test_with_full_tests_a_test_that_cannot_run_fails(monkeypatch):
    monkeypatch.delenv("NEURAL_PYTHON", raising=False)
    arguments = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "neural_kits"]
    arguments += ["--basetemp", Path.cwd() / "inner", TESTS / "challenge/running/test_runs.py"]
    environment = {**os.environ, "FULL_TESTS": "1", "PYTEST_XDIST_WORKER": ""}
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "this test cannot run" in done.stdout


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
