"""Every metric but SAPC2's latency. Each module here is one: it has the metric's name, and its METRIC defines it.

Settings, intervals, `compare`, `rank`, `sweep`, the pages and the leaderboard's columns all follow from that.
"""

from importlib import import_module
from pkgutil import iter_modules

from ..measures.metric import Metric

METRICS: dict[str, Metric] = {
    module.name: import_module(f"{__name__}.{module.name}").METRIC for module in iter_modules(__path__)
}
ERROR_RATES = ("cer", "wer")  # Every result has these, whatever it is ranked on.
STREAM_METRICS = tuple(
    sorted((name for name in METRICS if METRICS[name].count_streamed), reverse=True)
)  # Latency first.
