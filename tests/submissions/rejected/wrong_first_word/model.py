from listener import Listener


class Model(Listener):
    def answer(self, word):
        return "the " + word
