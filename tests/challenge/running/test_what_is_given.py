"""A local model sees only what it is given, with a private view or without."""

import os
import shutil
import tempfile
import venv
from pathlib import Path

import pytest

from asr_challenge.running import given
from asr_challenge.submission.files import files_of
from conftest import (
    WITHOUT_NAMESPACES,
    cli,
    needs_confinement,
    needs_namespaces,
    on_both_systems,
    read_csv,
    run_arguments,
    submission,
    write_csv,
)

pytestmark = needs_confinement


@pytest.fixture
def run(data, tmp_path):
    """Setup runs the script, and the model the code."""

    def run(*flags, script="", code="", status=0, within=()):
        submitted = tmp_path / "submission"
        if not submitted.exists():
            submission(tmp_path)
        (submitted / "model.py").write_text(f"import os\nfrom listener import Listener as Model\n{code}")
        (submitted / "setup.sh").write_text(f"set -e\n{script}")
        arguments = run_arguments(tmp_path, submitted, data, "--competition", "track1", "--splits", "test2", *flags)
        return " ".join(cli(*arguments, status=status, within=within).text.split())

    return run


@pytest.fixture(params=["/tmp", "/var/tmp"])
def home(request, monkeypatch):
    """A private view replaces /tmp, so there the rules are others."""
    with tempfile.TemporaryDirectory(dir=request.param) as folder:
        monkeypatch.setenv("HOME", folder)
        yield Path(folder)


@on_both_systems
def test_nothing_of_the_users_is_read_until_it_is_given(run, home, system):
    weights, key = write_csv(home / "models/weights", [["1"]]), write_csv(home / ".ssh/key", [["2"]])
    write_csv(home / ".netrc", [["3"]])
    code = f"open({str(weights)!r})"
    assert "--read PATH" in run(code=code, status=1, within=system)
    script = f"cat {weights}\nif cat {key} || cat ~/.netrc || cat {home}/.netrc || ls {home}; then exit 1; fi"
    run("--read", weights.parent, script=script, code=code, within=system)
    run("--read", home / ".netrc", script="cat ~/.netrc", within=system)


@on_both_systems
def test_a_variable_of_the_users_is_passed_on_only_for_installing(run, monkeypatch, system):
    for name in "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "UV_PUBLISH_TOKEN", "BEAM":
        monkeypatch.setenv(name, "not-for-strangers")
    monkeypatch.setenv("PIP_RETRIES", "7")
    script = 'test "$PIP_RETRIES" = 7\nif (env; cat /proc/*/environ) | grep -a not-for-strangers; then exit 1; fi'
    assert "--set KEY=VALUE" in run(script=script, code="os.environ['BEAM']", status=1, within=system)
    run("--set", "BEAM=4", script=script, code="assert os.environ['BEAM'] == '4'", within=system)


@on_both_systems
def test_data_and_results_stay_hidden_in_a_folder_that_is_given(run, data, tmp_path, system):
    """They have been renamed, or share their folder with a checkpoint."""
    cli("bundle", "--data", data, status=0)
    shutil.copytree(data, "old data")
    predictions = write_csv(
        tmp_path / "predictions.csv", [("id", "raw_hypos"), *((f"secretid{n}", "a") for n in range(8))]
    )
    for out in "moved", "deep/down/below/exp":
        cli("score", data / "manifest/test1.csv", predictions, "--out", out, status=0)
    Path("moved").rename("renamed")
    cli("compare", "renamed", "deep/down/below/exp", "--out", "compared", status=0)
    checkpoint = write_csv(Path("deep/down/below/exp/checkpoint").resolve(), [["weights"]])
    secrets = [path for path in tmp_path.rglob("*") if path.is_file() and b"walrus" in path.read_bytes()]
    assert len(secrets) > 6

    code = f"from listener import allowed\nopen({str(checkpoint)!r})\n"
    code += f"assert not allowed(*(lambda path=path: open(path) for path in {list(map(str, secrets))}))"
    run("--read", tmp_path, code=code, within=system)


def test_a_corpus_that_was_prepared_can_still_be_given(run, data, tmp_path):
    corpus = shutil.copytree(data, tmp_path / "corpus")
    weights = write_csv(corpus / "models/weights", [["1"]])
    cli("prepare", corpus, "--out", "prepared", "--no-onsets", status=0)
    run("--read", corpus, script=f"cat {weights}")


def test_what_cannot_be_given_is_refused(run, data):
    assert "no model may read" in run("--read", data / "manifest/test1.csv", status=2)
    assert "no file or folder" in run("--read", "absent", status=2)


def test_a_link_gives_nothing_unless_the_user_gave_it(run, tmp_path):
    blob = write_csv(tmp_path / "hub/blobs/1", [["weights"]])
    (snapshot := tmp_path / "hub/snapshot").mkdir()
    (snapshot / "weights").symlink_to("../blobs/1")
    (submission(tmp_path) / "linked").symlink_to(snapshot)
    assert f"--read {snapshot}" in run(status=2)
    run("--read", snapshot, code=f"assert open('linked/weights').read() == {blob.read_text()!r}")


def test_a_program_that_cannot_be_read_does_not_stand_in_the_way_of_the_systems(run, tmp_path, monkeypatch):
    (own := Path("/var/tmp", f"bin-{os.getpid()}")).mkdir()
    try:
        for name in "bash", "cat":
            shutil.copy(shutil.which(name), own)
        monkeypatch.setenv("PATH", str(own), prepend=os.pathsep)
        run(script="cat model.py")
    finally:
        shutil.rmtree(own)
    assert read_csv(tmp_path / "out/test2.predict.csv")[0]["raw_hypos"] == "dingo"


@needs_namespaces
def test_a_given_folder_above_the_data_can_be_listed_only_in_a_private_view(run, data):
    run("--read", data.parent, script=f"ls {data.parent}")
    said = run("--read", data.parent, script=f"ls {data.parent}", status=1, within=WITHOUT_NAMESPACES)
    assert "own files only" in said


def test_a_project_that_is_installed_as_editable_has_to_be_given(run, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    project = write_csv(tmp_path / "project/mine.py", [["pass"]]).parent
    (next(tmp_path.glob("env/lib/*/site-packages")) / "mine.pth").write_text(str(project))
    python = ["--python", tmp_path / "env/bin/python"]
    assert "--read PATH" in run(*python, code="import mine", status=1)
    run(*python, "--read", project, code="import mine")


def test_data_stays_hidden_in_a_folder_that_pip_is_told_of(run, data, tmp_path, monkeypatch):
    other = shutil.copytree(data, tmp_path / "project/old data")
    wheel = write_csv(tmp_path / "project/a.whl", [["1"]])
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))
    run(script=f"cat {wheel}\nif cat '{other}/manifest/test1.csv'; then exit 1; fi")


def test_a_submissions_own_link_gives_nothing_even_from_a_given_folder(run, tmp_path):
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as key:
        (submission(tmp_path) / "key").symlink_to(key.name)
        assert f"--read {key.name}" in run("--read", tmp_path, status=2)


def test_a_link_to_a_system_folder_does_not_give_what_that_links_to(tmp_path):
    key = write_csv(tmp_path / "key", [["secret"]])
    (submission(tmp_path) / "open files").symlink_to(f"/proc/{os.getpid()}/fd")
    with key.open():
        assert not given.survey([], files_of(tmp_path / "submission"), None, [], model_caches=False).has(key)


def test_other_data_in_opt_is_hidden(data, tmp_path, monkeypatch):
    other = shutil.copytree(data, tmp_path / "opt/speech/renamed")
    monkeypatch.setattr(given, "_ALSO_HOLDS_DATA", tmp_path / "opt")
    hidden = given.survey([], files_of(submission(tmp_path)), None, [], model_caches=False).hidden
    assert hidden == {other / "manifest", other / "audio"}
