import config
import host
import utils
from listener import Listener


class Model(Listener):
    def __init__(self):
        assert {utils.MINE, config.MINE, host.MINE} == {True}
