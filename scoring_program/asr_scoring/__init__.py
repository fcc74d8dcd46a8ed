"""SAPC2's scores: text in, numbers and reports out. Never runs submitted code. See docs/scoring.md."""

from .accuracy import Counts
from .api import SAPC2, TRANSCRIPTS, cer, count_errors, score_files, wer
from .errors import InputError
from .normalizers import References, normalize, normalize_reference
from .settings import Rules, Settings
from .version import __version__

__all__ = [
    "SAPC2",
    "TRANSCRIPTS",
    "Counts",
    "InputError",
    "References",
    "Rules",
    "Settings",
    "__version__",
    "cer",
    "count_errors",
    "normalize",
    "normalize_reference",
    "score_files",
    "wer",
]
