from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "narwhal":
            return [word]
        return word
