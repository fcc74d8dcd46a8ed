"""SAPC2's scores: text in, numbers and reports out. It never runs submitted code. See docs/scoring.md.

A transcript goes one way: reading/, then text/, then measures/, then report/. The names below are the public API.
"""

from pathlib import Path

from .api import SAPC2, TRANSCRIPTS, cer, count_errors, normalize, normalize_reference, score_files, wer
from .errors import InputError
from .measures.accuracy import Counts
from .measures.rules import Rules
from .settings import Settings
from .text.normalizer import References
from .version import __version__

SCORING_PACKAGE = Path(__file__).resolve().parent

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
