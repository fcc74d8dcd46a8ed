"""What a run tells the model and the user, and how it copes with the user's surroundings."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from asr_scoring import __version__
from conftest import (
    WORKS_FOR_ITS_ANSWER,
    busy_machine,
    cli,
    command,
    needs_confinement,
    needs_namespaces,
    read_json,
    run_arguments,
    submission,
)

TRACK1 = ("--competition", "track1", "--splits", "test2")


def test_the_version():
    assert cli("--version", status=0).stdout == f"asr-challenge {__version__}\n"


@pytest.mark.parametrize(("flags", "tag"), [((), "en"), (("--language", "pt-BR"), "pt-BR")])
def test_setup_and_the_model_are_told_the_language(data, tmp_path, flags, tag):
    folder = submission(
        tmp_path, model="import os\nfrom listener import Listener as Model\nprint(os.environ['ASR_LANGUAGE'])"
    )
    (folder / "setup.sh").write_text("echo $ASR_LANGUAGE")
    cli(*run_arguments(tmp_path, folder, data, *TRACK1, *flags), status=0)
    assert (tmp_path / "out/submission.log").read_text().split()[:2] == [tag, tag]


def test_runs_that_start_at_once_get_a_folder_each(data, tmp_path):
    arguments = command("run", submission(tmp_path), "--data", data, "--python", sys.executable, *TRACK1)
    running = [subprocess.Popen([*arguments, "--workers", "1"]) for _ in range(3)]
    assert [each.wait() for each in running] == [0, 0, 0]
    assert len(list(Path("runs").glob("*/scores.json"))) == 3


def test_a_key_is_in_no_result(data, tmp_path):
    variables = ["--set", "OPENAI_KEY=sk-abcdefgh1234", "--set", "BLANK_TOKEN=17"]
    cli(*run_arguments(tmp_path, submission(tmp_path), data, *TRACK1, *variables), status=0)
    assert not [path for path in (tmp_path / "out").iterdir() if b"abcdefgh1234" in path.read_bytes()]
    assert read_json(tmp_path / "out/metrics.json")["run"]["variables"]["BLANK_TOKEN"] == "17"


def test_a_run_of_an_exempt_split_alone_names_the_rules_that_it_skipped(data, tmp_path):
    said = cli(*run_arguments(tmp_path, submission(tmp_path), data, "--splits", "test2", "--quick"), status=0).text
    assert "not judged" in said and "early_first_word" in said


FORKS = """
import os, sys
from listener import Listener

class Model(Listener):
    def answer(self, word):
        if not os.fork():
            sys.exit(0)
        os.wait()
        return word
"""


def test_a_forked_child_may_exit(data, tmp_path):
    cli(*run_arguments(tmp_path, submission(tmp_path, model=FORKS), data, *TRACK1), status=0)
    assert read_json(tmp_path / "out/scores.json")["cer"] == 0


@needs_namespaces
def test_a_user_with_no_home_and_no_name(data, tmp_path, monkeypatch):
    for name in "HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME":
        monkeypatch.delenv(name, raising=False)
    nameless = ("unshare", "--user", "--map-user=54321", "--map-group=54321")
    cli(*run_arguments(tmp_path, submission(tmp_path), data, *TRACK1), status=0, within=nameless)
    assert not [name for name in os.listdir() if name.startswith("~")]


@pytest.mark.alone
@needs_confinement
def test_a_real_time_factor_from_a_busy_machine_is_marked(data, tmp_path):
    model = WORKS_FOR_ITS_ANSWER.replace("0.1 *", "1.5 *")
    with busy_machine():
        said = cli(*run_arguments(tmp_path, submission(tmp_path, model=model), data, *TRACK1), status=0).text
    assert "raised by a busy machine" in " ".join(said.split())
    assert read_json(tmp_path / "out/metrics.json")["run"]["busy_in_pass1"] is True
