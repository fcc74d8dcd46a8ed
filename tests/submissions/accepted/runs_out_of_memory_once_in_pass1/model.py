import time

from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "narwhal":
            self.hoard = b"x" * 400_000_000
            time.sleep(1000)
        return word
