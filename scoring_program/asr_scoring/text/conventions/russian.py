"""The Rules of Russian Orthography (1956, § 10) make the dots of ё optional. NeMo's and GigaAM's scores drop them."""

from . import STRESS_MARK, Conventions, replacing

CONVENTIONS = Conventions(
    ("ru",),
    spellings=replacing("ё", "е", STRESS_MARK),
    description="ё and е are one letter, and stress marks do not count.",
)
