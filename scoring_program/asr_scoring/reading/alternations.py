"""sclite's alternations in a .trn reference: `{ want / wanted }` is either word, and `{ big / @ }` is one or none."""

import math
import re
from itertools import product

from ..errors import InputError

MAX_WORDINGS = 1000
MAX_DEPTH = 10

_TOKEN = re.compile(r"[{}/]|[^{}/]+")
# Braces with a colon are the transcribers' markup, as in {g:and/or}.
_ALTERNATION = re.compile(r"\{[^{}:]*/|\}\s*/")


def has_alternations(text: str) -> bool:
    return "{" in text and bool(_ALTERNATION.search(text))


def parse_alternations(text: str) -> list[list[str]]:
    """The text in stretches, each with its possible wordings."""
    # For each open brace: its finished wordings, and the stretches of the one being read.
    open_braces: list[tuple[list[str], list[list[str]]]] = [([], [])]
    for token in _TOKEN.findall(text):
        wordings, stretches = open_braces[-1]
        inside = len(open_braces) > 1
        if token == "{":
            open_braces.append(([], []))
            if len(open_braces) > MAX_DEPTH:
                raise InputError(f"its alternations are nested more than {MAX_DEPTH} deep")
        elif inside and token in ("/", "}"):
            wordings += _spelled_out(stretches)
            stretches.clear()
            if token == "}":
                open_braces.pop()
                open_braces[-1][1].append(wordings)
        elif token == "}":
            raise InputError("it has a } with no { before it")
        else:
            words = re.sub(r"(?<!\S)@(?!\S)", "", token) if inside else token
            if stretches and len(stretches[-1]) == 1:
                stretches[-1][0] += words
            else:
                stretches.append([words])
    if len(open_braces) > 1:
        raise InputError("it has a { that is not closed")
    return open_braces[0][1]


def _spelled_out(stretches: list[list[str]]) -> list[str]:
    if math.prod(map(len, stretches)) > MAX_WORDINGS:
        raise InputError(f"one of its alternations has more than {MAX_WORDINGS:,} wordings")
    return [" ".join(filter(None, parts)) for parts in product(*stretches)]
