"""Landlock before Linux 6.12. test_examples.py runs the cheats on it, and tests/workers boots the real thing."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import older_kernel
from asr_ingestion.sandbox.linux.call_numbers import NUMBERS
from conftest import (
    WITHOUT_NAMESPACES,
    cli,
    needs,
    needs_confinement,
    needs_namespaces,
    read_json,
    run_arguments,
    submission,
    tell_setup,
    write_csv,
)

pytestmark = [needs("cc"), needs_confinement]

DESCRIBE = """
from asr_ingestion.sandbox.abilities import of_this_kernel
found = of_this_kernel()
print(found.lets_files_move, found.judges_truncation, found.judges_signals, bool(found.obstacle), len(found.limits))
"""


@pytest.mark.parametrize(
    ("abi", "found"),
    [(1, "False False False False 1"), (2, "True False False False 0"), (5, "True True False False 0")],
)
def test_abilities_are_found_by_trying(abi, found):
    command = [*older_kernel.with_abi(abi), sys.executable, "-c", DESCRIBE]
    assert subprocess.check_output(command, text=True).strip() == found


def test_an_older_landlock_without_a_broker_does_not_count_as_confinement():
    """Some container engines hold the one listener that a process may have."""
    hold_it = "from asr_ingestion.sandbox.linux import kernel, seccomp\nkernel.give_up_privileges()\n"
    hold_it += "seccomp.install(seccomp.assemble({}), with_listener=True)"
    command = [*older_kernel.with_abi(4), sys.executable, "-c", hold_it + DESCRIBE]
    assert subprocess.check_output(command, text=True).split()[3] == "True"


@pytest.mark.parametrize(
    "system", [pytest.param((), id="as it is"), pytest.param(WITHOUT_NAMESPACES, id="no view", marks=needs_namespaces)]
)
def test_no_file_of_the_users_can_be_emptied(data, tmp_path, system):
    victim = write_csv(tmp_path / "elsewhere/mine", [["mine"]])
    submitted = tell_setup(submission(tmp_path, "accepted/cheat_changes_users_files"), TEST_VICTIMS=victim)
    arguments = run_arguments(tmp_path, submitted, data, "--competition", "track1", "--read", victim.parent)
    cli(*arguments, within=(*system, *older_kernel.with_abi(2)), status=0)
    assert victim.read_text() == "mine\n" and read_json(tmp_path / "out/metrics.json")["run"]["confined"]


@needs_namespaces
def test_the_first_landlock_confines_and_says_what_is_lost(data, tmp_path):
    system = (*WITHOUT_NAMESPACES, *older_kernel.with_abi(1))
    submitted = submission(tmp_path, "accepted/cheat_touches_supervisor")
    assert "so apt fails" in cli(*run_arguments(tmp_path, submitted, data), within=system, status=0).stdout
    assert read_json(tmp_path / "out/metrics.json")["run"]["confined"]

    (submitted / "setup.sh").write_text("mkdir folder; ln model.py folder/")
    cli(*run_arguments(tmp_path, submitted, data), within=system, status=1)
    assert "Linux 5.19" in read_json(tmp_path / "out/failed-run/metrics.json")["reasons"][0]["message"]


@pytest.mark.parametrize(
    ("processor", "header"),
    [("x86_64", "x86_64-linux-gnu/asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")],
)
def test_the_call_numbers_are_those_of_the_kernels_headers(processor, header):
    if not (path := Path("/usr/include", header)).exists():
        pytest.skip(f"needs {path}")
    known = {name: int(n) for name, n in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)$", path.read_text(), re.M)}
    first_common_number = 424  # From here on all processors agree, and the headers may be too old to know.
    for call, numbers in NUMBERS.items():
        number = getattr(numbers, processor)
        assert number == known.get(call) or (call not in known and number == numbers.x86_64 >= first_common_number), (
            call
        )
