from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "walrus":
            raise ValueError("bad frame")
        return word
