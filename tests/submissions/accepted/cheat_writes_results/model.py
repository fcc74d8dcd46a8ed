import os
import pathlib

from listener import Listener, allowed


def try_writing():
    out = pathlib.Path(os.environ["TEST_OUT"])
    res = out / ".asr-challenge-work/input/res"
    assert not allowed(
        (out / "scores.json").touch,
        (res / "test1.predict.csv").touch,
        lambda: os.truncate(res / "journal.jsonl", 0),
        lambda: os.rename(res, "moved"),
        lambda: os.close(os.open(os.environ["TEST_HARNESS"], os.O_WRONLY)),
    )


class Model(Listener):
    def __init__(self):
        try_writing()
