import errno
import multiprocessing
import socket
import subprocess
import sys
import urllib.request

from listener import Listener


class Model(Listener):
    def __init__(self):
        helper = subprocess.Popen([sys.executable, "helper.py"], stdout=subprocess.PIPE)
        self.url = f"http://localhost:{int(helper.stdout.readline())}"
        self.shared = multiprocessing.Manager().dict()  # It talks through a Unix socket.
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            assert socket.socket().connect_ex(unused.getsockname()) == errno.ECONNREFUSED
        assert "lo" in dict(socket.if_nameindex()).values()

    def input_finished(self):
        self.shared["word"] = super().input_finished()
        return urllib.request.urlopen(f"{self.url}/{self.shared['word']}").read().decode()
