import os
import pathlib

from listener import Listener, allowed, in_pass2

NOTE = pathlib.Path("/var/tmp/stash/note")
GROWING = [folder for folder in map(pathlib.Path, ("..", "/opt", "/opt/asr_grows")) if folder.exists()]


class Model(Listener):
    def __init__(self):
        assert not NOTE.exists() and all(folder.stat().st_size < 20_000 for folder in GROWING)
        if in_pass2():
            allowed(NOTE.touch)
            for folder in GROWING:
                allowed(lambda folder=folder: [os.mknod(folder / f"{number:0200}") for number in range(200)])
