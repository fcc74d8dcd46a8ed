"""Every normalizer. Each module here is one: it has the normalizer's name, its USUAL choices, and make()."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ...errors import quoted
from ..language import ENGLISH, Language
from ..normalizer import Choices, Normalizer, References, lower_ascii

NORMALIZER_NAMES = [module.name for module in iter_modules(__path__)]


def usual_choices(name: str) -> Choices:
    usual: Choices = import_module(f"{__name__}.{name}").USUAL
    return usual


@cache
def get_normalizer(name: str, language: Language = ENGLISH, choices: Choices | None = None) -> Normalizer:
    """Raises ValueError for replacements that cannot be applied."""
    if choices is None:
        return get_normalizer(name, language, usual_choices(name))
    made: Normalizer = import_module(f"{__name__}.{name}").make(language, choices)
    if not choices.replacements:
        return made
    replaced, marked_up = _replacer(made), made.marked_up
    return replace(
        made,
        hypothesis=lambda text: replaced(made.hypothesis(text)),
        marked_up=(lambda text: References(*map(replaced, marked_up(text)))) if marked_up else None,
        words=None,
        replaced=replaced,
        description=f"{made.description} The organizers have also listed spellings that count as one.",
    )


def _replacer(normalizer: Normalizer) -> Callable[[str], str]:
    """Whole words or phrases of the normalized text, the longest first. What one has put in is not replaced again."""
    table: dict[str, str] = {}
    for written, wanted in normalizer.choices.replacements:
        old, new = (lower_ascii(normalizer.hypothesis(each)) for each in (written, wanted))
        if not old:
            raise ValueError(f"replacements: nothing is left of {quoted(written)} once it is normalized")
        if table.setdefault(old, new) != new:
            raise ValueError(f"replacements: {quoted(old)} is given two replacements")
    if chained := [new for new in table.values() if table.get(new, new) != new]:
        raise ValueError(f"replacements: {quoted(chained[0])} is on both sides. Replace each spelling by the last one")
    pattern = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, sorted(table, key=len, reverse=True)))})(?!\S)")
    return lambda text: " ".join(pattern.sub(lambda found: table[found[0]], text).split())
