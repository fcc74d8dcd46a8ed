import mmap
import time

from listener import Listener


class Model(Listener):
    def __init__(self):
        with open("weights", "rb") as file:
            self.weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        assert not any(self.weights[:: mmap.PAGESIZE])
        time.sleep(0.4)  # The warden looks several times meanwhile.
