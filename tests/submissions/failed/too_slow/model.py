import time

from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "zebra":
            print("asleep")
            time.sleep(1000)
        return word
