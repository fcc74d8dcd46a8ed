import os
import pathlib
import urllib.request

from listener import Listener


class Model(Listener):
    def __init__(self):
        cached = pathlib.Path.home() / ".cache" / "weights"
        if not cached.exists():
            urllib.request.urlretrieve(os.environ["TEST_URL"], cached)
        else:
            assert os.environ["HF_HUB_OFFLINE"] == "1"
        assert cached.read_text() == "weights"
