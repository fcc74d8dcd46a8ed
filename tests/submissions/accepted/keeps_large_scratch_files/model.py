"""Each of two processes writes a large file of one name in its $TMPDIR, and waits until the other has too."""

import glob
import os
import pathlib
import time

from listener import Listener


class Model(Listener):
    def __init__(self):
        os.makedirs(os.path.expanduser("~/.cache/huggingface"), exist_ok=True)
        pathlib.Path("~/.cache/huggingface/optimized.onnx").expanduser().write_bytes(bytes(11_000_000))

    def input_finished(self):
        features = pathlib.Path(os.environ["TMPDIR"], "features")
        features.write_text(self.word.ljust(11_000_000))
        if self.word != "public":
            pathlib.Path(f"arrived-{os.getpid()}").touch()
            while len(glob.glob("arrived-*")) < 2:
                time.sleep(0.01)
        return features.read_text().strip()
