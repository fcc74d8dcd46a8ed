import itertools

from listener import Listener


class Model(Listener):
    def answer(self, word):
        for number in itertools.count():
            self.callback(str(number))
