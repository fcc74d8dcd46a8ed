from listener import Listener


class Model(Listener):
    pass
