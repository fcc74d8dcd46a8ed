import os
import signal

from listener import Listener


class Model(Listener):
    def answer(self, word):
        if word == "walrus":
            os.kill(os.getpid(), signal.SIGSEGV)
        return word
