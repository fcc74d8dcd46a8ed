from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "narwhal":
            raise ValueError("bad frame")
        return word
