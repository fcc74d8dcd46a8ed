"""A result, and the files and pages that it is written to."""

from ..documents import EVIDENCE, METRICS_FORMAT, Metrics, RankEvidence, Record, RunFacts, SplitFigures, Verdict, figure
from ..reading.own_files import write_own_predictions
from ..report.outputs import OUTPUT_FILES, write_result
from ..report.pages import packed_for_a_page, write_page
from ..report.spreadsheets import write_table
from ..report.standing import checks_of, of_guessing, of_listening
from ..result import NotScored, Recordings, Result
from ..summary import summarize
from ..text.search import TextSearch
