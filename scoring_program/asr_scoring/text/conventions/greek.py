"""The Unicode Standard, section 7.2: the two sigmas are one letter. Many recognizers write only the first."""

import re

from . import Conventions

_LAST_SIGMA = re.compile(r"(?<=\w)σ\b")

CONVENTIONS = Conventions(("el",), encodings=lambda text: _LAST_SIGMA.sub("ς", text))
