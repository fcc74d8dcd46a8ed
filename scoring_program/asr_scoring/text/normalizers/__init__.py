"""Every normalizer. Each module in this folder is one: its name is the module's, and its make(language) builds it."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ..language import ENGLISH, Language
from ..normalizer import Normalizer

NORMALIZER_NAMES = [module.name for module in iter_modules(__path__)]


@cache
def get_normalizer(name: str, language: Language = ENGLISH) -> Normalizer:
    made: Normalizer = import_module(f"{__name__}.{name}").make(language)
    return made
