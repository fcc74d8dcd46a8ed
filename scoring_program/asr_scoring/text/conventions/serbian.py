"""The orthography of Matica srpska gives Serbian two alphabets, which match letter for letter."""

from . import Conventions

_LATIN = "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š".split()
_TABLE = str.maketrans(dict(zip("абвгдђежзијклљмнњопрстћуфхцчџш", _LATIN, strict=True)))

CONVENTIONS = Conventions(
    ("sr",), spellings=lambda text: text.translate(_TABLE), description="Cyrillic and Latin letters are one alphabet."
)
