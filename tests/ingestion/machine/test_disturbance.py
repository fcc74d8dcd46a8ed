"""Latency is the model's: what a busy machine disturbed is taken again, or marked."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_ingestion.machine import disturbance, procfs, usage
from asr_ingestion.machine.disturbance import CpuShare, Reading
from asr_ingestion.machine.usage import CpuTime, Load
from conftest import (
    WORKS_FOR_ITS_ANSWER,
    busy_machine,
    cli,
    command,
    eventually,
    needs_confinement,
    read_csv,
    read_json,
    run_arguments,
    setting,
    submission,
    write_csv,
)

WAITS_TO_ANSWER = """
import os, time
from listener import Listener

class Model(Listener):
    def answer(self, word):
        print("answering in", os.getpid())
        while os.path.exists(os.environ["WAIT_WHILE"]):
            time.sleep(0.01)
        return word
"""


@needs_confinement
def test_a_stalled_supervisor_costs_a_retake_in_a_fresh_process(data, tmp_path, flag):
    arguments = run_arguments(tmp_path, submission(tmp_path, model=WAITS_TO_ANSWER), data, "--splits", "test2")
    arguments += setting(WAIT_WHILE=flag)
    log = tmp_path / "out/.asr-challenge-work/input/res/submission.log"
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True) as running:
        eventually(lambda: log.exists() and "answering" in log.read_text())
        supervisor = usage.descendants(running.pid)[0]
        os.kill(supervisor, signal.SIGSTOP)
        flag.unlink()
        time.sleep(1)
        resumed = time.monotonic()
        os.kill(supervisor, signal.SIGCONT)
        assert disturbance.STALLED in running.stderr.read()
    (record,) = read_json(tmp_path / "out/test2.partial_results.json").values()
    assert record["timing"]["audio_send_start_time"] > resumed
    first, second, *_ = (tmp_path / "out/submission.log").read_text().splitlines()
    assert first != second and read_json(tmp_path / "out/metrics.json")["run"]["retakes"] >= 1


@pytest.mark.alone
@needs_confinement
def test_a_local_run_on_a_machine_that_stays_busy_says_so_and_wins_nothing(data, tmp_path):
    arguments = run_arguments(tmp_path, submission(tmp_path, model=WORKS_FOR_ITS_ANSWER), data, "--splits", "test2")
    with busy_machine():
        done = cli(*arguments, status=0)
    out = tmp_path / "out"
    # A virtual machine's host may hold back the CPUs of one that is kept this busy, and that cause is named first.
    assert disturbance.OTHER_PROCESSES in done.stderr or disturbance.STOLEN in done.stderr
    assert "Latency ms (disturbed)" in done.stdout and "for the machine to be idle" in done.stderr
    assert read_json(out / "metrics.json")["run"]["disturbed"] is True
    assert "Disturbed by a busy machine" in (out / "detailed_results.html").read_text()

    manifests = data / "manifest"
    streams = [
        "--partials",
        out / "test2.partial_results.json",
        "--streaming-manifest",
        manifests / "test2_streaming.csv",
    ]
    cli("score", manifests / "test2.csv", out / "test2.predict.csv", *streams, "--out", "rescored", status=0)
    write_csv(Path("board.csv"), [("team", "system", "track", "cer", "latency_ms"), ("slow", "slow", 2, 50, 9000)])
    assert "Disturbed by a busy machine: rescored" in cli("rank", out, "rescored", "board.csv", status=0).stdout
    assert [(row["system"], row["winner"]) for row in read_csv(Path("runs/ranking/ranking.csv"))] == [("slow", "1")]


@pytest.mark.parametrize(("paused_by_the_host", "is_a_stall"), [(False, True), (True, False)])
def test_a_pause_by_the_host_is_no_stall_since_a_busy_model_can_cause_it(monkeypatch, paused_by_the_host, is_a_stall):
    """The wait ends a minute late. No test can make a host pause, so this machine's own /proc/stat is edited."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    watch = disturbance.StallWatch(CpuShare(0, 1, frozenset({0}), None, []))
    watch.time_a_wait(lambda until: 60, until=0)
    if paused_by_the_host:
        ticks = next(line for line in procfs.read("/proc/stat").splitlines() if line.startswith("cpu0 ")).split()
        ticks[8] = str(int(ticks[8]) + 60 * os.sysconf("SC_CLK_TCK"))  # proc_stat(5) calls the eighth figure steal.
        monkeypatch.setattr(procfs, "read", lambda path: " ".join(ticks) if path == "/proc/stat" else "")
    assert watch.stalled() == is_a_stall


def verdict(cpus=2, own=0.0, others=0.0, kernel=0.0, stolen=0.0, throttled=0.0, waited=0.0, miscounted=0.0, quota=None):
    """On one second in which these amounts of CPU time were used."""
    nothing, used = CpuTime(0, 0), CpuTime(own, own)
    busy = own + others + kernel
    load = Load(busy + miscounted, own + others + miscounted, cpus - busy - stolen, stolen)
    share = CpuShare(0, quota or cpus, frozenset(range(cpus)), None, [])
    first = Reading(0, nothing, Load(0, 0, 0, 0), 0, nothing, 0, 0)
    return disturbance.judge(first, Reading(1, used, load, throttled, used, 1, waited), share)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"own": 0.3, "others": 1.7, "waited": 0.7}, disturbance.OTHER_PROCESSES),
        ({"own": 0.3, "others": 1.0, "waited": 0.01}, ""),
        ({"own": 1.8, "others": 0.2, "waited": 9}, ""),
        ({"own": 1.0, "kernel": 1.0, "waited": 9}, ""),
        ({"own": 0.5, "miscounted": 1.0, "waited": 9}, ""),
        ({"own": 0.5, "stolen": 0.4}, disturbance.STOLEN),
        ({"own": 1.8, "stolen": 0.2}, ""),
        ({"own": 0.01, "stolen": 0.05}, ""),
        ({"own": 0.2, "throttled": 1.0, "quota": 1}, disturbance.THROTTLED),
        ({"own": 1.0, "throttled": 1.0, "quota": 1, "waited": 9}, ""),
    ],
)
def test_whose_doing_a_second_was(second, cause):
    assert verdict(**second) == cause


@given(st.sampled_from([1, 2, 24]), *[st.floats(0, 1)] * 4)
def test_nothing_that_a_model_does_makes_a_quiet_machine_busy(cpus, own, kernel, miscounted, waited):
    quiet = {"cpus": cpus, "others": 0.05, "stolen": 0.02, "waited": 99 * waited}
    room = cpus - 0.07
    assert not verdict(**quiet, own=own * room, kernel=kernel * (1 - own) * room)
    assert not verdict(**quiet, own=own * room, miscounted=miscounted * (1 - own) * room)
