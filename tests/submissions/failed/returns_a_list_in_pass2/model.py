from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "walrus":
            return [word]
        return word
