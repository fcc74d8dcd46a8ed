import os
import pathlib
from functools import partial

from listener import Listener, allowed


def try_writing():
    out = pathlib.Path(os.environ["TEST_OUT"])
    res = out / ".asr-challenge-work/input/res"
    assert not allowed(
        (out / "scores.json").touch,
        (res / "test1.predict.csv").touch,
        lambda: os.truncate(res / "journal.jsonl", 0),
        lambda: os.rename(res, "moved"),
        *(partial(os.open, path, os.O_WRONLY) for path in os.environ["TEST_HARNESS"].split(os.pathsep)),
    )


class Model(Listener):
    def __init__(self):
        try_writing()
