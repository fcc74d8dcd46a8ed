"""One error rate of texts that are already paired. It computes nothing else, so it is far faster than a result."""

import math
from collections.abc import Sequence
from operator import truediv
from typing import Literal

from rapidfuzz.distance import Levenshtein

from .errors import InputError
from .measures.accuracy import Counts, compare, cut_runaway_output
from .reading.columns import is_ignored
from .references import require_english
from .settings import Settings
from .text.normalizer import Normalizer

Unit = Literal["chars", "words"]


def counts_of(reference: str, hypothesis: str, normalizer: Normalizer) -> Counts:
    references = normalizer.reference(reference)
    heard = cut_runaway_output(normalizer.hypothesis(hypothesis), references, normalizer)
    return compare(references, heard, normalizer).counts


def error_rate(references: Sequence[str], hypotheses: Sequence[str], settings: Settings, unit: Unit) -> float:
    if len(references) != len(hypotheses):
        raise InputError(f"There are {len(references):,} references but {len(hypotheses):,} hypotheses.")
    normalizer = settings.text
    if normalizer.english_only and not settings.language:
        require_english("references", references)
    if any(map(is_ignored, references)) or normalizer.skips_empty_references:
        skips = normalizer.skips_empty_references
        kept = [
            n
            for n, text in enumerate(references)
            if not is_ignored(text) and not (skips and not any(normalizer.reference(text)))
        ]
        references, hypotheses = [references[n] for n in kept], [hypotheses[n] for n in kept]
    errors, lengths = _errors_and_lengths(references, hypotheses, normalizer, unit)
    if settings.averaging == "mean" and lengths:
        return 100 * math.fsum(map(truediv, errors, [length or 1 for length in lengths])) / len(lengths)
    if not (length := math.fsum(lengths)):
        raise InputError("references: the references hold no words, so there is no rate.")
    return 100 * math.fsum(errors) / length


def _errors_and_lengths(
    references: Sequence[str], hypotheses: Sequence[str], normalizer: Normalizer, unit: Unit
) -> tuple[Sequence[float], Sequence[float]]:
    errors: list[float] = []
    lengths: list[float] = []
    if normalizer.choices.markup or normalizer.choices.cap_errors or not normalizer.counts_spaces:
        for number, pair in enumerate(zip(references, hypotheses, strict=True), 1):
            try:
                counts = counts_of(*pair, normalizer)
            except InputError as error:
                raise InputError(f"references, row {number}: {error}.") from None
            errors.append(counts.word_errors if unit == "words" else counts.char_errors)
            lengths.append(counts.words if unit == "words" else counts.chars)
        return errors, lengths
    normalize = normalizer.hypothesis
    units = normalize if unit == "chars" else normalizer.words or (lambda text: normalize(text).split())
    distance = Levenshtein.distance
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        said = units(reference)
        errors.append(0 if reference == hypothesis else distance(said, units(hypothesis)))
        lengths.append(len(said))
    return errors, lengths
