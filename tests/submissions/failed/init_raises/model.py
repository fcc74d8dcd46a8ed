from listener import Listener


class Model(Listener):
    def __init__(self):
        raise KeyError("checkpoint")
