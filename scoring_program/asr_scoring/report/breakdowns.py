"""The accuracy of parts of a split: by a group column, by length, by speaker, and streamed against the rest."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ..documents import Accuracy, StreamingAudit
from ..evaluation import Evaluation
from ..measures.audit import matched_gap
from ..measures.groups import MIN_SPEAKERS, Groups, group, pool_the_small
from ..measures.intervals import Estimate, rates

MIN_UTTERANCES = 20
_LENGTHS = {
    3: "Up to 3 words",
    9: "4 to 9 words",
    19: "10 to 19 words",
    49: "20 to 49 words",
    math.inf: "50 or more words",
}


def by_columns(evaluation: Evaluation) -> dict[str, Groups]:
    """For each group column. One that the manifest does not fill has no groups."""
    return {
        name: group(labels) if any(labels) else {}
        for name, labels in zip(evaluation.settings.groups, evaluation.references.labels, strict=True)
    }


def by_speaker(evaluation: Evaluation) -> Groups:
    groups: Groups = defaultdict(list)
    for number, row in enumerate(evaluation.rows):
        if row.utterance.speaker:
            groups[row.utterance.speaker].append(number)
    return groups


def length_classes(evaluation: Evaluation) -> NDArray[np.intp]:
    """By the reference without disfluencies, so that every system gets the same classes."""
    return np.digitize(evaluation.references.words, list(_LENGTHS), right=True)


def by_length(evaluation: Evaluation) -> Groups:
    bins = length_classes(evaluation)
    groups = {label: np.flatnonzero(bins == number).tolist() for number, label in enumerate(_LENGTHS.values())}
    return {label: rows for label, rows in groups.items() if rows}


def speaker_count(evaluation: Evaluation, rows: list[int]) -> int:
    return int(
        np.count_nonzero(np.bincount(evaluation.references.units[rows], evaluation.references.has_speaker[rows]))
    )


def publishable(evaluation: Evaluation, groups: Groups, personal: bool) -> Groups:
    """Groups that cannot show one person.

    Without speakers, a `personal` trait might be one person's whatever the group's size.
    """
    has_speakers = evaluation.references.has_speaker.any()

    def large(rows: list[int]) -> bool:
        if has_speakers:
            return speaker_count(evaluation, rows) >= MIN_SPEAKERS
        return not personal and len(rows) >= MIN_UTTERANCES

    return pool_the_small(groups, large)


def figures(evaluation: Evaluation, rows: list[int]) -> Accuracy:
    return described(evaluation, rows, evaluation.estimates_of_a_part(rows))


def described(evaluation: Evaluation, rows: list[int], estimates: Mapping[str, Estimate | None]) -> Accuracy:
    found: dict[str, object] = {"utterances": len(rows), "speakers": speaker_count(evaluation, rows)}
    for name, each in estimates.items():
        found[name], found[f"{name}_interval"] = (each.value, each.interval) if each else (None, None)
    return cast(Accuracy, found)


def streaming_audit(evaluations: Sequence[Evaluation]) -> StreamingAudit | None:
    """None unless some utterances were streamed and some were not."""
    if not any(each.streamed for each in evaluations):
        return None
    streamed = np.array([row.utterance.id in each.split.onsets for each in evaluations for row in each.rows])
    if streamed.all():
        return None
    terms = np.vstack([each.terms for each in evaluations])
    counts = np.vstack([each.counts for each in evaluations])
    error_rates = 100 * np.minimum(counts[:, 0] / np.maximum(counts[:, 1], 1), 1)
    speakers = np.array([row.utterance.speaker for each in evaluations for row in each.rows])
    lengths = np.concatenate([length_classes(each) for each in evaluations])
    gap, standard_error = matched_gap(error_rates, streamed, np.unique(speakers, return_inverse=True)[1], lengths)
    return StreamingAudit(
        streamed_utterances=int(streamed.sum()),
        other_utterances=int((~streamed).sum()),
        streamed_cer=rates(terms[streamed])[0],
        other_cer=rates(terms[~streamed])[0],
        gap=gap,
        standard_error=standard_error,
    )
