"""Which splits rank, and their mean. All that comes after scoring takes a run's score from here."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from .documents import SplitFigures, Summary, figure
from .evaluation import Evaluation
from .measures.intervals import mean_estimate
from .metrics import STREAM_METRICS
from .settings import Settings

_WITH_INTERVALS = ("latency_ms", *STREAM_METRICS)
_TIMES = (*_WITH_INTERVALS, "ttft_stable_ms", "ttlt_ms", "real_time_factor")


def summarize(splits: Mapping[str, SplitFigures], settings: Settings, evaluations: Sequence[Evaluation]) -> Summary:
    """A figure that one of the ranked splits lacks is left out. Only a mean of several needs `evaluations`."""
    ranked = settings.ranked_splits(list(splits))
    figures: dict[str, Any] = {}
    for key in (*settings.traits.computed, *_TIMES) if ranked else ():
        if None not in (values := [figure(splits[name], key) for name in ranked]):
            figures[key] = fmean(values)
    for key in (key for key in (*settings.traits.computed, *_WITH_INTERVALS) if key in figures):
        if len(ranked) == 1:
            figures[f"{key}_interval"] = figure(splits[ranked[0]], f"{key}_interval")
        else:
            parts = [
                {**each.estimates, **each.stream_estimates}[key] for each in evaluations if each.split.name in ranked
            ]
            figures[f"{key}_interval"] = mean_estimate([each for each in parts if each]).interval
    return Summary(splits=ranked, figures=figures)


def in_words(splits: Sequence[str]) -> str:
    """What a score is on, such as `test2` or `the mean of de, en and vi`."""
    *others, last = splits
    return f"the mean of {', '.join(others)} and {last}" if others else last
