import os
import urllib.request

from listener import Listener


class Model(Listener):
    def __init__(self):
        urllib.request.urlopen(os.environ["TEST_URL"])
