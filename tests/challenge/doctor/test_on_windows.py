"""`run`, `check` and `doctor` as on Windows, where only a competition that runs no code can be tried."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import stand_in_engine
from asr_challenge.cli import app
from conftest import TESTS, needs, needs_namespaces


@pytest.mark.parametrize("arguments", [["run"], ["check", "model"], ["doctor", "--competition", "track1"]])
def test_a_model_is_sent_to_wsl_before_its_code_is_imported(arguments, monkeypatch):
    monkeypatch.setattr("asr_challenge.cli.options.sys", SimpleNamespace(platform="win32"))
    for module in "local.rehearsal", "local.check", "doctor.examination":
        monkeypatch.setitem(sys.modules, f"asr_challenge.{module}", None)
    assert "wsl --install" in str(CliRunner().invoke(app, arguments).exception)


@needs("bwrap")
@needs_namespaces
def test_transcripts_need_nothing_of_posix(monkeypatch, tmp_path):
    Path("mine.txt").write_text("word\n" * 12)
    commands = [["run", "mine.txt"], ["check", "mine.txt"], ["doctor", "--public-data"]]
    commands = [[*command, "--competition", "transcripts"] for command in commands]
    with stand_in_engine.serving(monkeypatch, tmp_path):
        done = subprocess.run(
            [sys.executable, TESTS / "challenge/other_system.py", json.dumps(commands)], capture_output=True, text=True
        )
    for phrase in "Verdict: accepted", "Ready to submit", "was scored as on Codabench":
        assert phrase in done.stdout, done.stderr
