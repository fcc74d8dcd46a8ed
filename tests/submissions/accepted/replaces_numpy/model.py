import numpy.random
from listener import Listener


class Model(Listener):
    def __init__(self):
        assert numpy.__version__ == "2.3.5"
        numpy.random.default_rng(0).random()
