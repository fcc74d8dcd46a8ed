"""Converts recordings to 16 kHz mono on every CPU."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from asr_ingestion.interface import SAMPLE_RATE
from asr_scoring.interface.messages import InputError

from ..data import audio
from ..data.audio import Segment
from ..parallel import in_parallel

_BATCH = 32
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
    """A recording's segments stay together, so that it is decoded only once."""
    batch: list[Job] = []
    for _, of_one_recording in groupby(sorted(jobs, key=lambda job: job.source), key=lambda job: job.source):
        batch += of_one_recording
        if len(batch) >= _BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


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
