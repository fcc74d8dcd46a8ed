"""What `rank` needs to see whether a place was earned, and how firm it is. It has no references of its own."""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from ..documents import Listening, RankEvidence
from ..evaluation import Evaluation
from ..measures.intervals import MAX_UNITS, Array, scores_of_resamples, times_drawn, weighted_latencies
from ..measures.listening import listening
from ..result import Result

RESAMPLES = 500


def listening_in(evaluations: Sequence[Evaluation]) -> Listening | None:
    rows = (each.rows[number] for each in evaluations for number in each.references.sample)
    return listening([(row.references.without_disfluency, row.hypothesis or "") for row in rows])


def evidence_of(result: Result) -> RankEvidence:
    ranked = sorted(result.ranked, key=lambda each: each.references.digest)
    resampled = [_resampled(each) for each in ranked]
    keys = [key for key in resampled[0] if all(key in each for each in resampled)]
    means = {key: np.mean([each[key] for each in resampled], axis=0).tolist() for key in keys}
    followed = (row.words for each in ranked for row in sorted(each.timed, key=lambda row: row.id) if row.words)
    return RankEvidence(
        resamples={key: [None if math.isnan(each) else round(each, 6) for each in means[key]] for key in keys},
        word_delays_ms=[None if each is None else round(1000 * each) for words in followed for each in words.delays],
        wrong_words={each.references.digest: _wrong_words(each) for each in result.evaluations},
    )


def _resampled(evaluation: Evaluation) -> dict[str, Array]:
    """The draws depend on the data alone, so they are the same for every run, and for accuracy and latency."""
    units = evaluation.references.units % MAX_UNITS  # Batches of independent units vary as much, and cost less.
    drawn = times_drawn(int(units.max()) + 1, RESAMPLES, seed=int(evaluation.references.digest, 16))

    found = {name: scores_of_resamples(terms, units, drawn) for name, terms in evaluation.metric_terms.items()}
    if "latency_ms" in evaluation.stream_estimates:
        unit_of = {row.utterance.id: unit for row, unit in zip(evaluation.rows, units.tolist(), strict=True)}
        timed = np.array([unit_of.get(row.id, 0) for row in evaluation.timed], np.intp)
        found["latency_ms"] = weighted_latencies(evaluation.times, drawn[:, timed])
        found["word_latency_ms"] = scores_of_resamples(evaluation.stream_terms["word_latency_ms"], timed, drawn)
    return found


def _wrong_words(evaluation: Evaluation) -> list[int]:
    """Words of a hypothesis that its reference lacks. Different systems seldom share most of those."""
    found: set[int] = set()
    for row in (evaluation.rows[number] for number in evaluation.references.sample):
        if row.comparison.edits:
            wrong = set(row.comparison.hypothesis.split()).difference(row.comparison.reference.split())
            found.update(zlib.crc32(f"{row.utterance.id} {word}".encode(errors="replace")) for word in wrong)
    return sorted(found)
