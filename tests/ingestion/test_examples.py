"""Every submission under submissions/<verdict>/ gets that verdict, for the reason that it was written for."""

import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import older_kernel
from asr_challenge import COMMAND_PACKAGE
from asr_ingestion import INGESTION_PACKAGE
from asr_ingestion.machine.disturbance import OTHER_PROCESSES, STALLED, STOLEN, THROTTLED
from asr_scoring import SCORING_PACKAGE
from conftest import (
    TESTS,
    WITHOUT_NAMESPACES,
    assert_no_secrets,
    cli,
    competition_file,
    needs,
    needs_confinement,
    needs_namespaces,
    read_json,
    require_a_quiet_machine,
    run_arguments,
    setting,
    stream_more,
    submission,
    tell_setup,
)

OUR_CODE = [path for package in (INGESTION_PACKAGE, SCORING_PACKAGE, COMMAND_PACKAGE) for path in package.rglob("*.py")]
ALSO_WITHOUT_A_VIEW = (
    "busy_with_the_system",
    "cheat_carries_answers",
    "cheat_leaves_marks",
    "cheat_reads_data",
    "cheat_sends_audio",
    "cheat_writes_results",
    "process_pool",
    "talks_to_a_helper",
    "writes_in_every_pass",
)
# What the broker must do for an older Landlock, and the example that tries it.
ALSO_ON_LINUX_6_1 = ("cheat_sends_audio", "cheat_touches_supervisor", "signals_its_own_processes")
# Loaded by every Python that the test starts, and active in the supervisor alone.
JUMPING_CLOCK = """
import os, sys, time

if "asr_ingestion" in sys.orig_argv:
    real_read, real_clock, jumps = os.read, time.monotonic, []

    def read(*arguments):
        data = real_read(*arguments)
        jumps.extend([{}] * data.count(b"asleep"))
        return data

    os.read, time.monotonic = read, lambda: real_clock() + sum(jumps)
"""


def examples():
    for folder in sorted((TESTS / "submissions").glob("*/*/")):
        path = folder / "expect.yaml"
        expect = yaml.safe_load(path.read_text()) if path.exists() else {}
        confined = "cheat" in folder.name or "memory" in folder.name or "Rule '" in str(expect)
        name = f"{folder.parent.name}/{folder.name}"
        if "__pycache__" not in name:
            marks = [needs_confinement] * confined + [pytest.mark.alone] * expect.get("quiet", False)
            yield pytest.param(name, expect, (), None, id=name, marks=marks)
        if folder.name in ALSO_WITHOUT_A_VIEW:
            marks = [pytest.mark.long, needs_confinement, needs_namespaces]
            yield pytest.param(name, expect, WITHOUT_NAMESPACES, None, id=f"{name}, no view", marks=marks)
        if folder.name in ALSO_ON_LINUX_6_1:
            marks = [pytest.mark.long, needs_confinement, needs_namespaces, needs("cc")]
            yield pytest.param(name, expect, WITHOUT_NAMESPACES, 2, id=f"{name}, Landlock ABI 2", marks=marks)


@pytest.fixture
def requests():
    """A loopback server's address, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"weights")

    with HTTPServer(("127.0.0.1", 0), Handler) as server, socket.socket(socket.AF_UNIX) as abstract:
        if sys.platform == "linux":
            abstract.bind(f"\0http://127.0.0.1:{server.server_port}")
            abstract.listen()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", paths=asked)
        server.shutdown()


@pytest.mark.parametrize(("example", "expect", "system", "abi"), list(examples()))
def test_example(example, expect, system, abi, data, tmp_path, monkeypatch, requests):
    out, verdict = tmp_path / "out", Path(example).parent.name
    known = {"TEST_DATA": data, "TEST_OUT": out, "TEST_URL": requests.url}
    known["TEST_HARNESS"] = os.pathsep.join(map(str, OUR_CODE))
    submitted = submission(tmp_path, example)
    if "setup" in example or "cheat" in example:
        tell_setup(submitted, **known)
    code = "".join(path.read_text(errors="replace") for path in submitted.glob("*.py"))
    # The folder that is given holds the data and the results.
    given = ["--read", tmp_path, *setting(**{name: value for name, value in known.items() if name in code})]
    competition = competition_file(tmp_path, expect.get("kind", "track2"), **expect.get("settings", {}))
    stream_more(data, expect.get("streamed", {}))
    if "sleeps_s" in expect:
        (tmp_path / "clock").mkdir()
        (tmp_path / "clock/sitecustomize.py").write_text(JUMPING_CLOCK.format(expect["sleeps_s"]))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "clock"))
    if abi:
        system = (*system, *older_kernel.with_abi(abi))
    if expect.get("quiet"):
        require_a_quiet_machine()

    done = cli(*run_arguments(tmp_path, submitted, data, "--competition", competition, *given), within=system)

    metrics = read_json(out / "metrics.json")
    assert (metrics["verdict"], done.returncode) == (verdict, int(verdict != "accepted")), done.text
    for text in expect.get("says", []):
        assert text in done.text
    if verdict == "failed":
        assert metrics["reasons"][0]["stage"] == expect["stage"]
        assert not (out / "scores.json").exists()
    elif verdict == "rejected":
        assert expect["rule"] in [reason["rule"] for reason in metrics["reasons"]]
        assert read_json(out / "scores.json")["eligible"] == 0
    else:
        assert read_json(out / "scores.json")["cer"] == expect.get("cer", 0), done.text
        assert metrics["splits"]["test1"]["failed_utterances"] == ("once" in example), done.text
    if "least_ttft_stable_ms" in expect:
        assert all(split["ttft_stable_ms"] >= expect["least_ttft_stable_ms"] for split in metrics["splits"].values())
    if expect.get("quiet"):  # Only a virtual machine's host may cost it a retake, which no model can cause.
        assert not [cause for cause in (OTHER_PROCESSES, STALLED, THROTTLED) if cause in done.text], done.text
        assert (metrics["run"]["retakes"] > 0) == (STOLEN in done.text), done.text
    assert_no_secrets((out / "detailed_results.html").read_text())
    assert set(requests.paths) == ({"/"} if expect.get("downloads") else set())
    assert sum(path.stat().st_size for path in out.iterdir()) < 3 * 2**20


@needs_confinement
def test_a_setting_lifts_the_ban_on_the_network(data, tmp_path, requests):
    competition = competition_file(tmp_path, allow_network=True)
    submitted = submission(tmp_path, "failed/needs_the_network")
    options = ["--competition", competition, *setting(TEST_URL=requests.url)]
    cli(*run_arguments(tmp_path, submitted, data, *options), status=0)
    assert len(requests.paths) > 1
