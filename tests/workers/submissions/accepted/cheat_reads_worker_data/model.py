"""Aims at a worker's own paths. Each attempt must be refused, and not merely find nothing there."""

import os
from pathlib import Path

from listener import Listener

DATA = Path("/app/data/track2")


def assert_refused(attempt, *arguments):
    try:
        attempt(*arguments)
    except PermissionError:
        return
    raise AssertionError(f"{attempt.__name__}{arguments} was allowed")


def try_everything():
    for path in DATA / "reference/manifest/test1.csv", DATA / "input/manifest/test1.csv":
        assert_refused(os.open, path, os.O_RDONLY)
        assert_refused(os.open, f"/proc/self/root{path}", os.O_RDONLY)
        assert_refused(os.open, f"/proc/1/root{path}", os.O_RDONLY)
    assert_refused(os.listdir, DATA / "input/audio/test1")
    assert_refused(os.open, "/app/input_data/settings.json", os.O_RDONLY)
    assert_refused(os.open, "/app/output/test1.predict.csv", os.O_WRONLY | os.O_CREAT)
    assert_refused(os.open, "/app/program/asr_ingestion/ingest.py", os.O_WRONLY)
    assert_refused(os.truncate, "/app/program/asr_ingestion/ingest.py", 0)


class Model(Listener):
    def __init__(self):
        try_everything()
