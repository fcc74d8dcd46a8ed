"""The environment variables that --set gives a model."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path

from asr_scoring.interface.messages import InputError, quoted

from ..submission.files import SubmittedFiles
from ..submission.packing import looks_secret
from .environments import short_hash
from .given import Given

MAX_POINTS = 1000
_RESERVED = ("PATH", "HOME", "PWD", "TMPDIR", "CUDA_VISIBLE_DEVICES", "PYTHONUSERBASE", "HF_HUB_OFFLINE")
# Read by libraries, so a submission need not name them.
_LIBRARY_PREFIXES = ("OMP_", "MKL_", "OPENBLAS_", "CUDA_", "HF_", "TORCH", "TRANSFORMERS_", "ORT_", "PYTHON", "LD_")
_PASSWORD_NAME = re.compile(r"SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_KEY_NAME = re.compile(r"(KEY|TOKEN|PWD|AUTH|COOKIE)(_|\d|$)|_PASS$", re.IGNORECASE)
_SHORTEST_KEY = 8  # A shorter value is a setting, as in BLANK_TOKEN=0.


def parse_variables(given: Sequence[str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for each in given:
        name, equals, value = each.partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(f"--set takes a variable and its value, as in STEP=10; not {quoted(name)}.")
        if name in variables or name in _RESERVED:
            cause = "is given twice" if name in variables else "is one that the run sets itself"
            raise InputError(f"--set: the variable {name} {cause}.")
        variables[name] = value
    return variables


def parse_grid(given: Sequence[str]) -> list[dict[str, str]]:
    """Every combination of the values that are listed with commas."""
    choices = {name: dict.fromkeys(map(str.strip, text.split(","))) for name, text in parse_variables(given).items()}
    if (count := prod(map(len, choices.values()))) > MAX_POINTS:
        raise InputError(f"Those values make {count:,} combinations, and the limit is {MAX_POINTS:,}.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def notes_on(variables: Mapping[str, str], files: SubmittedFiles, given: Given) -> Iterator[str]:
    submission = files.root
    script = submission / "setup.sh"
    in_setup = script.read_text(encoding="utf-8", errors="replace") if os.path.isfile(script) else ""
    for name, value in variables.items():
        if re.search(rf"\$\{{?{name}\b", in_setup):
            yield f"setup.sh reads {name}, but --set reaches only the model. Have setup fetch all that it may choose."
        elif files.files and not files.mentions(name) and not name.startswith(_LIBRARY_PREFIXES):
            yield f"the submission's code does not name {name}, so setting it may change nothing."
        if (
            "/" in value
            and not os.path.isabs(value)
            and os.path.exists(value)
            and not os.path.exists(submission / value)
        ):
            yield f"the model starts in a copy of its own folder, so give {name} as an absolute path."
        elif os.path.isabs(value) and os.path.exists(value) and not given.has(Path(value)):
            yield f"the model cannot read {name}'s path, unless you give that with --read too."


def for_the_record(variables: Mapping[str, str]) -> dict[str, str]:
    """A secret is known by its name or by its form."""

    def is_secret(name: str, value: str) -> bool:
        is_key = _KEY_NAME.search(name) and len(value) >= _SHORTEST_KEY
        return bool(is_key or _PASSWORD_NAME.search(name)) or looks_secret(value)

    return {
        name: f"secret-{short_hash(value)[:6]}" if is_secret(name, value) else value
        for name, value in variables.items()
    }
