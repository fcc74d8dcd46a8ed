import pathlib
import tempfile

from listener import Listener

FOLDER = pathlib.Path(tempfile.gettempdir(), "cache")


class Model(Listener):
    def __init__(self):
        assert len((FOLDER / "weights").read_bytes()) == 11_000_000
        assert not (FOLDER / "last").exists() or (FOLDER / "last").read_text() == "public"

    def input_finished(self):
        (FOLDER / "last").write_text(self.word)
        return super().input_finished()
