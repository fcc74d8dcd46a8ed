"""The letters oʻ and gʻ of the 1995 alphabet are typed with any apostrophe. At a word's end it is still a letter's."""

import re

from . import Conventions

_AFTER_O_OR_G = re.compile(r"(?<=[og])['‘’`ʼ]")

CONVENTIONS = Conventions(("uz",), encodings=lambda text: _AFTER_O_OR_G.sub("ʻ", text))
