from listener import Listener


class Model(Listener):
    def show(self):
        for _ in range(3000 * (self.word != "public")):
            self.callback(self.word)
