"""Ukrainian and Belarusian mark stress only in dictionaries and primers. Every letter counts, Belarusian's ё too."""

from . import STRESS_MARK, Conventions, replacing

CONVENTIONS = Conventions(
    ("uk", "be"), spellings=replacing("", "", STRESS_MARK), description="Stress marks do not count."
)
