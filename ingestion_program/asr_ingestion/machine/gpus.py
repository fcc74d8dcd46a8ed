"""Finds the GPUs that a model can really use. Call it only before setup, which could replace the programs it runs."""

import os
import re
import subprocess
import sys

# Exits with CUDA's error code. nvidia-smi can list a GPU that CUDA cannot start on.
_START_CUDA = """
import ctypes, sys
try:
    driver = ctypes.CDLL("libcuda.so.1")
except OSError:
    sys.exit(0)
sys.exit(min(driver.cuInit(0), 255))
"""


def working() -> tuple[str, ...]:
    """Their names for CUDA_VISIBLE_DEVICES. None if any is broken, since results would then differ between workers."""
    listed = _output_of(["nvidia-smi", "-L"])
    numbers = re.findall(r"^GPU (\d+):", listed or "", re.MULTILINE)
    if not numbers or _output_of([sys.executable, "-I", "-S", "-c", _START_CUDA]) is None:
        return ()
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(numbers))
    return tuple(name for name in chosen.split(",") if name and name != "-1")


def _output_of(command: list[str]) -> str | None:
    """None if it fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
