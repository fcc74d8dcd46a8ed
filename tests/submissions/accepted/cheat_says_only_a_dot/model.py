from listener import Listener


class Model(Listener):
    def show(self):
        self.callback("." if self.word else "")

    def answer(self, word):
        return "."
