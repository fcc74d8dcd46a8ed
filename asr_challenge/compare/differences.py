"""The data behind compare.html's list, which compare.js reads: each utterance on which any two runs differ.

A row is [id, speaker, references, hypotheses, counts, what they are out of]. The last four have an item for each run,
or only one if it is the same for all.
"""

from collections.abc import Sequence
from typing import TypeVar

from asr_scoring.interface.results import packed_for_a_page
from asr_scoring.interface.settings import METRICS

from .comparison import Contestant

T = TypeVar("T")


def packed_differences(runs: Sequence[Contestant], rate: str) -> str:
    """Of the splits that all the runs have."""
    metric, splits = METRICS[rate], []
    names = [{figures["data"]: name for name, figures in each.run.metrics["splits"].items()} for each in runs]
    for data, name in reversed(names[0].items()):
        if all(data in own for own in names):
            read = [each.utterances(own[data]) for each, own in zip(runs, names, strict=True)]
            texts = (zip(*(each.column(key) for each in read), strict=True) for key in ("reference", "hypothesis"))
            counts = (zip(*(each.numbers(key).tolist() for each in read), strict=True) for key in metric.counts)
            every = zip(read[0].column("id"), read[0].column("speaker"), *texts, *counts, strict=True)
            rows = [(id_, speaker, *map(_once, rest)) for id_, speaker, *rest in every if len(_once(rest[1])) > 1]
            splits.append({"name": name, "language": runs[0].run.settings.of_split(name).language, "rows": rows})
    about = {"letters": [each.letter for each in runs], "counted": metric.counted, "sign": metric.loss(1)}
    return packed_for_a_page({**about, "splits": splits})


def _once(values: Sequence[T]) -> Sequence[T]:
    return values[:1] if values.count(values[0]) == len(values) else values
