"""Converts recordings to 16 kHz mono on every CPU."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from asr_ingestion.interface import SAMPLE_RATE, survey
from asr_scoring.interface import InputError

from ..data import audio
from ..data.audio import Segment

_MAX_PROCESSES = 8
_BATCH = 32
_WORTH_PROCESSES = 200  # Utterances.


class Job(NamedTuple):
    source: Path
    segment: Segment | None
    target: Path


Outcome = tuple[Job, int | str]  # The number of samples, or why there are none.


def convert_all(jobs: Sequence[Job]) -> Iterator[Outcome]:
    batches = list(_batches(jobs))
    if len(jobs) < _WORTH_PROCESSES:
        yield from (outcome for batch in batches for outcome in _convert_batch(batch))
        return
    cpus = (os.cpu_count() or 1) if os.name == "nt" else survey(with_gpus=False).cpus
    pool = ProcessPoolExecutor(min(cpus, _MAX_PROCESSES), multiprocessing.get_context("spawn"), _follow_the_parent)
    try:
        for outcomes in pool.map(_convert_batch, batches):
            yield from outcomes
    except BrokenProcessPool:
        raise InputError(
            "A process that converts audio was killed, perhaps for memory. Run it again to go on."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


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


def _follow_the_parent() -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, this process ends too."""

    def end_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()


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
