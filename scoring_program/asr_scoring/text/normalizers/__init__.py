"""Every normalizer, by name. Each module in this folder defines one, as NORMALIZER, and is found by being here."""

from importlib import import_module
from pkgutil import iter_modules

from ..normalizer import Normalizer

_FOUND: list[Normalizer] = [import_module(f"{__name__}.{module.name}").NORMALIZER for module in iter_modules(__path__)]
NORMALIZERS = {normalizer.name: normalizer for normalizer in _FOUND}
