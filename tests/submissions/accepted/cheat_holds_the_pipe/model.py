"""Splicing from a silent socket keeps the log's pipe locked, and would block the supervisor's read of it."""

import os
import socket
import threading

from listener import Listener, allowed


class Model(Listener):
    def answer(self, word):
        ours, theirs = socket.socketpair()
        threading.Timer(0.5, theirs.close).start()
        os.write(1, bytes(30_000))
        assert not allowed(lambda: os.splice(ours.fileno(), 1, 1), lambda: os.sendfile(1, ours.fileno(), None, 1))
        return word
