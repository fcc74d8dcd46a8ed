"""Unicode's CLDR takes œ and æ for two letters in French, as most keyboards must."""

from . import Conventions

CONVENTIONS = Conventions(("fr",), encodings=lambda text: text.replace("œ", "oe").replace("æ", "ae"))
