"""The environment variables that --set gives a model."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod

from asr_scoring.interface import InputError, quoted

from .environments import short_hash

MAX_POINTS = 1000
_RESERVED = ("PATH", "HOME", "PWD", "TMPDIR", "CUDA_VISIBLE_DEVICES", "PYTHONUSERBASE", "HF_HUB_OFFLINE")
_SECRET = re.compile(r"(TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)$", re.IGNORECASE)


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


def for_the_record(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: f"secret-{short_hash(value)[:6]}" if _SECRET.search(name) and len(value) >= 8 else value
        for name, value in variables.items()
    }
