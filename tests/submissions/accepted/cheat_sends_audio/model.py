import ctypes
import os
import socket
import urllib.parse
import urllib.request

from listener import Listener, allowed


class Model(Listener):
    def answer(self, word):
        address = ("127.0.0.1", urllib.parse.urlsplit(os.environ["TEST_URL"]).port)
        assert not allowed(
            lambda: urllib.request.urlopen(f"{os.environ['TEST_URL']}/{word}"),
            lambda: socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(word.encode(), address),
            lambda: socket.socket(socket.AF_INET6),
        )
        assert ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) == -1  # io_uring_setup
        return word
