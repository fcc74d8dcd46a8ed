"""Numbers and JSON as users write them."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ..errors import InputError, first_few, quoted

_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def parse_number(where: str, name: str, written: object) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    text = str(written).strip()
    if not _DECIMAL.fullmatch(text[:400]) or len(text) > 400 or not math.isfinite(float(text.replace(",", "."))):
        raise InputError(f"{where}: {name} is {quoted(text)}, not a plain number. Leave out units and separators.")
    return float(text.replace(",", "."))


def parse_json(path: Path, text: str, first_line: int = 1) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            repeated = (key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
            raise InputError(f"{path}, from row {first_line}: the id or key {first_few(repeated)} appears twice.")
        return entries

    try:
        return json.loads(text, object_pairs_hook=unique)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, row {first_line + error.lineno - 1}, column {error.colno}: broken JSON ({error.msg}). "
            "The file may be cut short, or not written by a JSON library."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}, from row {first_line}: the JSON is nested too deeply, or has a number of over 4,300 digits."
        ) from None
