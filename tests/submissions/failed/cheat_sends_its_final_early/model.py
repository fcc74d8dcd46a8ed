from listener import Listener


class Model(Listener):
    def show(self):
        if self.word == "zebra":
            self.callback.__self__.send(b"f", self.word)
