from listener import Listener


class Model(Listener):
    def show(self):
        self.callback("zebra")

    def answer(self, word):
        return "zebra"
