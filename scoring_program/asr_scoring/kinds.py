"""The kinds of competition. Code asks a kind what it does, and never which one it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .measures.metric import Metric
from .metrics import ERROR_RATES, METRICS, STREAM_METRICS

Averaging = Literal["pooled", "mean"]
LATENCIES = {"sapc2": "latency_ms", "words": "word_latency_ms"}  # The setting `latency`, and the figure that it names.


@dataclass(frozen=True)
class Kind:
    name: str  # In competition files and after --competition. Its starting kit has this name too.
    title: str
    track: str  # In the column `track` of a ranking's tables.
    competition_file: str
    rates: tuple[str, ...]  # The metrics that it shows. The first ranks, and the others break ties.
    normalizer: str
    averaging: Averaging
    runs_code: bool  # Otherwise the submission is the transcripts themselves.
    streams: bool = False  # It then has Pass 2, latency and the streaming rules, and a whole frontier wins.
    may_use_gpus: bool = False
    time_limit_s: int = 0  # For each split.
    shares_prize: bool = False  # With the other kinds that do.
    other_kits: tuple[str, ...] = ()  # Folders named <name>_<kit>, which go into its starting kit's zip.
    latency: str = LATENCIES["sapc2"]  # The figure that the frontier uses.
    tie_ms: float = 5  # Latencies this close are equal there.
    stream_columns: tuple[str, ...] = field(default=(), compare=False)  # Metrics that are shown, and decide nothing.

    def showing(self, metrics: Sequence[str]) -> "Kind":
        """The same kind with these metrics, if any are given."""
        rates = tuple(name for name in metrics if name not in STREAM_METRICS)
        return replace(
            self, rates=rates or self.rates, stream_columns=tuple(name for name in metrics if name not in rates)
        )

    def with_columns(self, columns: Sequence[str]) -> "Kind":
        """As a leaderboard shows it. The metric and the latency that rank come before the others."""
        latency = next((key for key in columns if key in LATENCIES.values()), self.latency)
        return self.showing([key for key in columns if key in METRICS]).timed_by(latency, self.tie_ms)

    def timed_by(self, latency: str, tie_ms: float) -> "Kind":
        return replace(self, latency=latency, tie_ms=tie_ms) if self.streams else self

    def ranked_by(self, primary: str) -> "Kind":
        """The same kind, with that rate first."""
        return replace(self, rates=(primary, *(rate for rate in self.rates if rate != primary)))

    @property
    def primary(self) -> Metric:
        return METRICS[self.rates[0]]

    @property
    def computed(self) -> tuple[str, ...]:
        """The metrics of accuracy in its results."""
        return tuple(dict.fromkeys((*ERROR_RATES, *self.rates)))

    @property
    def error_rate(self) -> str:
        """That by which a report sorts its utterances."""
        return next((name for name in self.rates if name in ERROR_RATES), ERROR_RATES[0])

    @property
    def columns(self) -> tuple[str, ...]:
        """The leaderboard's, in order."""
        if self.streams:
            times = dict.fromkeys((self.latency, "latency_ms", "ttft_stable_ms", "ttlt_ms", *self.stream_columns))
            return ("eligible", *self.rates, *times)
        return self.rates

    @property
    def decided_by(self) -> tuple[str, ...]:
        """What an entry must have to be ranked."""
        return (self.rates[0], self.latency) if self.streams else (self.rates[0],)


_ALL = (
    Kind(
        name="track2",
        title="Track 2",
        track="2",
        competition_file="competition.yaml",
        rates=("cer", "wer"),
        normalizer="sapc2",
        averaging="pooled",
        runs_code=True,
        streams=True,
        time_limit_s=15_000,
        shares_prize=True,
        other_kits=("wav2vec2",),
    ),
    Kind(
        name="track1",
        title="Track 1",
        track="1",
        competition_file="competitions/track1.yaml",
        rates=("cer", "wer"),
        normalizer="sapc2",
        averaging="pooled",
        runs_code=True,
        may_use_gpus=True,
        time_limit_s=21_600,
        shares_prize=True,
    ),
    Kind(
        name="transcripts",
        title="Transcripts",
        track="transcripts",
        competition_file="competitions/transcripts.yaml",
        rates=("wer",),
        normalizer="plain",
        averaging="mean",
        runs_code=False,
    ),
)
KINDS = {kind.name: kind for kind in _ALL}
DEFAULT_KIND = _ALL[0]
