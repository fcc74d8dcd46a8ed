"""From references and hypotheses to a result."""

from ..api import evaluate_files
from ..evaluation import Transcripts, evaluate
from ..program import ScoringJob, manifest_digest, score_submission
from ..reference_set import ReferenceSet, Tracker, prepare_references
from ..references import check_references, given_references, references_of
from ..report.notices import metric_notices
