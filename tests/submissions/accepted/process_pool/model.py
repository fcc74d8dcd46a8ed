import multiprocessing

from listener import Listener


def shout(word):
    return word.upper()


class Model(Listener):
    def __init__(self):
        self.pools = [multiprocessing.get_context(method).Pool(1) for method in ("fork", "spawn")]
        self.shared = multiprocessing.Manager().dict()

    def answer(self, word):
        for pool in self.pools:
            self.shared["word"] = pool.apply(shout, [word])
        return self.shared["word"].lower()
