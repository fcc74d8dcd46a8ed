"""Converts recordings to 16 kHz mono on every CPU."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from asr_ingestion.interface import SAMPLE_RATE
from asr_scoring.interface.messages import InputError

from ..data import audio
from ..data.segments import Segment
from ..parallel import in_parallel

_BATCH = 100
_WORTH_PROCESSES = 200  # Utterances.


class Job(NamedTuple):
    source: Path
    segment: Segment | None
    target: Path


Outcome = tuple[Job, int | str]  # The number of samples, or why there are none.


def convert_all(jobs: Sequence[Job]) -> Iterator[Outcome]:
    batches = list(_batches(jobs))
    for outcomes in (
        map(_convert_batch, batches) if len(jobs) < _WORTH_PROCESSES else in_parallel(_convert_batch, batches)
    ):
        yield from outcomes


def _batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Those of one file are neighbours, since a Parquet file is read many rows at a time."""
    in_order = sorted(jobs, key=lambda job: job.source)
    return (in_order[first : first + _BATCH] for first in range(0, len(jobs), _BATCH))


def _convert_batch(jobs: list[Job]) -> list[Outcome]:
    return [(job, _convert(job)) for job in jobs]


def _convert(job: Job) -> int | str:
    try:
        samples = 0 if job.segment else audio.samples_if_ready(job.source)
        audio.require_short_enough(job.source, samples / SAMPLE_RATE)
        pcm = audio.pcm(job.source, job.segment)
        audio.require_short_enough(job.source, len(pcm) / 2 / SAMPLE_RATE)
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"the audio {job.source} cannot be read: {error.strerror}."
    return audio.write(job.target, [pcm])
