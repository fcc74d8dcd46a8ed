import pathlib

from listener import Listener


class Model(Listener):
    def answer(self, word):
        pathlib.Path("last.txt").write_text(word)
        return word
