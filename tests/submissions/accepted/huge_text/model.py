from listener import Listener


class Model(Listener):
    def answer(self, word):
        return word + " " * 30_000_000
