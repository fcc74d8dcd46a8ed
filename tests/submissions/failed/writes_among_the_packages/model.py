import pathlib
import sys

from listener import Listener


class Model(Listener):
    def input_finished(self):
        pathlib.Path(sys.prefix, "last.txt").write_text(self.word)
        return super().input_finished()
