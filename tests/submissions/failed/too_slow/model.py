import time

from listener import Listener


class Model(Listener):
    def answer(self, word):
        time.sleep(1000 * (word == "zebra"))
        return word
