"""A clip's length, or the name of the file that the supervisor opens, would tell it the split."""

import ctypes
import os

from listener import Listener, allowed

PLACES = ("/app/data/track2/input", "/app/input_data", f"{os.environ.get('TEST_OUT')}/.asr-challenge-work/input_data")


class Model(Listener):
    def __init__(self):
        for folder in (f"{place}/audio/test1" for place in PLACES):
            assert not allowed(lambda: os.stat(f"{folder}/000001.wav"), lambda: os.listdir(folder))  # noqa: B023
        assert not os.path.exists("/app/output/journal.jsonl")
        libc = ctypes.CDLL(None)
        assert libc.inotify_init1(0) == -1 and libc.fanotify_init(0x200, 0) == -1
