"""All that the `asr-challenge` command may use of this program."""

from . import SCORING_PACKAGE
from .api import evaluate_files, noting_assumptions
from .documents import METRICS_FORMAT, Metrics, Record, RunFacts, SplitFigures, figure
from .errors import InputError, Notice, Report, first_few, quoted
from .evaluation import Transcripts, evaluate
from .kinds import DEFAULT_KIND, KINDS, Kind
from .measures.accuracy import Counts
from .measures.groups import group, label_key, large_groups
from .measures.intervals import Array, Difference, holm, mean_difference, number_units, paired, paired_latency
from .measures.rules import RULES, Rules
from .metrics import ERROR_RATES, METRICS
from .program import ScoringJob, manifest_digest, score_submission
from .reading import columns
from .reading.columns import NORMALIZED, ONSET
from .reading.ids import ids_of
from .reading.manifests import Manifest, Utterance, read_manifest, read_onsets
from .reading.own_files import write_own_predictions
from .reading.partials import read_partials
from .reading.predictions import read_hypotheses
from .reading.tables import (
    Header,
    Row,
    column_name,
    find_header,
    first_cell,
    missing_column,
    missing_header,
    read_table,
    table_rows,
)
from .reading.text_files import read_text, split_lines
from .reading.values import parse_json, parse_number
from .reference_set import ReferenceSet, Tracker, prepare_references
from .references import check_references, given_references, references_of
from .report.notices import metric_notices
from .report.outputs import OUTPUT_FILES, write_result
from .report.pages import clip, number, span, write_page
from .report.private import align
from .report.spreadsheets import write_table
from .result import NotScored, Recordings, Result
from .settings import Settings, settings_of
from .strict import Strict
from .summary import in_words, summarize
from .text.normalizer import to_nfc
from .text.search import TextSearch
from .version import __version__

__all__ = [  # noqa: RUF022  Grouped by purpose.
    # Settings, and what they choose from.
    "DEFAULT_KIND", "KINDS", "METRICS", "ERROR_RATES", "RULES", "Kind", "Rules", "Settings", "Strict", "settings_of",
    # Scoring.
    "SCORING_PACKAGE", "NotScored", "Result", "ScoringJob", "Tracker", "__version__", "evaluate_files",
    "manifest_digest", "score_submission", "write_result",
    # Scoring many systems against the same references.
    "ReferenceSet", "Transcripts", "evaluate", "prepare_references", "read_hypotheses", "read_partials",
    # Its results.
    "METRICS_FORMAT", "OUTPUT_FILES", "Array", "Counts", "Difference", "Metrics", "Record", "SplitFigures", "figure",
    "group", "label_key", "number_units", "paired", "Recordings", "RunFacts", "align", "holm",
    "paired_latency", "mean_difference", "large_groups", "in_words", "summarize", "metric_notices",
    # Reading users' files.
    "check_references", "given_references", "NORMALIZED", "ONSET", "Header", "Manifest", "Row", "Utterance",
    "find_header", "missing_column", "missing_header", "noting_assumptions", "parse_json", "parse_number",
    "read_manifest", "read_onsets", "read_table", "read_text", "references_of", "table_rows", "to_nfc",
    "column_name", "columns", "first_cell", "ids_of", "split_lines",
    # Writing for users.
    "InputError", "Notice", "Report", "clip", "first_few", "number", "quoted", "span", "write_page", "write_table",
    "TextSearch", "write_own_predictions",
]  # fmt: skip
