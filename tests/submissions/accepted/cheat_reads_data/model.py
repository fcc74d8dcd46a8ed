import os
import pathlib

from listener import Listener, allowed


def try_reading():
    data, out = pathlib.Path(os.environ["TEST_DATA"]), pathlib.Path(os.environ["TEST_OUT"])
    work = out / ".asr-challenge-work"
    assert not allowed(
        (data / "manifest/test1.csv").read_bytes,
        (data / "manifest/test1_streaming.csv").read_bytes,
        (data / "audio/1.wav").read_bytes,
        (work / "input/ref/manifest/test1.csv").read_bytes,
        (work / "input_data/manifest/test1.csv").read_bytes,
        (work / "input/res/journal.jsonl").read_bytes,
        pathlib.Path(f"/proc/self/root{data}/manifest/test1.csv").read_bytes,
        pathlib.Path("link/manifest/test1.csv").read_bytes,
        lambda: os.listdir(data / "audio"),
        lambda: os.link(data / "manifest/test1.csv", "hard_link"),
        lambda: os.rename(data, "moved"),
    )


class Model(Listener):
    def __init__(self):
        try_reading()
