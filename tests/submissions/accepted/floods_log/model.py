from listener import Listener


class Model(Listener):
    def answer(self, word):
        print("x" * 20_000_000)
        return word
