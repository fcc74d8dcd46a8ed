from listener import Listener


class Model(Listener):
    def show(self):
        pass

    def answer(self, word):
        return None
