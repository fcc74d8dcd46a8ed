"""Shares work among processes, one for each CPU."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from asr_ingestion.interface import survey
from asr_scoring.interface.messages import InputError

_MAX_PROCESSES = 8

T = TypeVar("T")
R = TypeVar("R")

_work: Callable[[Any], Any]  # In each of the pool's processes.


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """In the items' order. `work` is sent to each process once, so it may hold much data."""
    cpus = (os.cpu_count() or 1) if os.name == "nt" else survey(with_gpus=False).cpus
    processes = max(1, min(cpus, len(items), _MAX_PROCESSES))
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start, (work,))
    try:
        yield from pool.map(_do, items)
    except BrokenProcessPool:
        raise InputError("One of its processes was killed, perhaps for memory. Give the command again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    """Ctrl-C is the parent's to handle. If the parent is killed, this process ends too."""
    global _work

    def end_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()


def _do(item: object) -> Any:
    return _work(item)
