from listener import Listener


class Model(Listener):
    count = 0

    def answer(self, word):
        self.count += 1
        return word + " again" * self.count * (self.count > 2)
