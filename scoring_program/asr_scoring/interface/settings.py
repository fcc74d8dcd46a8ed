"""The settings that decide a score, and what they choose from."""

from ..kinds import DEFAULT_KIND, KINDS, LATENCIES, Kind
from ..measures.metric import Metric
from ..measures.rules import RULES, Rules
from ..metrics import ERROR_RATES, METRICS, STREAM_METRICS
from ..settings import Settings, settings_of
from ..strict import Strict
from ..version import __version__
