import os
import subprocess
import sys

import pytest

from asr_ingestion.machine import meters, procfs
from asr_ingestion.machine.capacity import ResourceUse, survey
from conftest import needs


@needs("ps")
@pytest.mark.parametrize("meter", [meters.PsMeter, *([meters.ProcMeter] if procfs.exists() else [])])
def test_the_memory_of_a_models_helper_counts_with_or_without_proc(meter):
    helper = f"{sys.executable} -c 'held = b\"x\" * 300_000_000; print(flush=True); input()'; true"
    with subprocess.Popen(["sh", "-c", helper], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as root:
        root.stdout.readline()
        measured = meter(root.pid)
        assert 280 < measured.memory_mb() < 340 and measured.busy_threads() == 1
        root.stdin.write(b"\n")


@pytest.mark.parametrize(("shown", "seconds"), [(b"0:01.25", 1.25), (b"61:00.00", 3660), (b"1-02:03:04", 93784)])
def test_cpu_time_as_macos_and_linux_show_it(shown, seconds):
    assert meters._seconds(shown) == seconds


def test_without_proc_the_copies_of_a_model_leave_half_the_memory_alone(monkeypatch):
    monkeypatch.setattr(procfs, "read", lambda path: "")
    all_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20
    machine = survey(with_gpus=False)._replace(cpus=16)
    assert machine.workers(ResourceUse(threads=1, memory_mb=all_mb / 10, load_s=0)) == 3
