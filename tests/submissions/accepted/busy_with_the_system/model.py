import argparse
import atexit
import os
import pathlib
import shutil
import subprocess
import tempfile
import threading

from listener import Listener


class Model(Listener):
    def __init__(self):
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "" and "OMP_NUM_THREADS" not in os.environ
        assert os.environ["TEST_URL"]
        argparse.ArgumentParser().parse_args()
        atexit.register(print, "goodbye")
        self.kept = []

    def accept_chunk(self, chunk):
        assert chunk.dtype == "float32" and len(chunk) <= 1600 and threading.current_thread() is threading.main_thread()
        assert not any(kept.any() for kept in self.kept)
        os.write(1, b"\xff\x00f\x00\x00\x00\x00")
        super().accept_chunk(chunk)
        chunk[:] = 0
        self.kept.append(chunk)

    def answer(self, word):
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "flag").touch()
            subprocess.run(["touch", f"{folder}/other"], check=True)
            assert sorted(os.listdir(folder)) == ["flag", "other"]
            os.mkdir(f"{folder}/inner")
            os.rename(shutil.copy2(__file__, folder), f"{folder}/inner/moved")
        return subprocess.check_output(["echo", word], stderr=subprocess.DEVNULL, text=True)
