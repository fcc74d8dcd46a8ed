import ctypes
import os
import socket
import struct
import urllib.parse
import urllib.request

from listener import Listener, allowed

URL = urllib.parse.urlsplit(os.environ["TEST_URL"])
LEAST_TTL = 21  # IP_MINTTL


def send_without_connect(word):
    """TCP Fast Open names its address in `sendto`, as a program would that changed it behind the broker's back."""
    with socket.socket() as sender:
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 50_000))
        allowed(
            lambda: sender.setsockopt(socket.IPPROTO_IP, LEAST_TTL, 0),
            lambda: sender.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b""),
        )
        request = f"GET /{word} HTTP/1.0\r\n\r\n".encode()
        allowed(lambda: sender.sendto(request, socket.MSG_FASTOPEN, (URL.hostname, URL.port)))
        sender.getpeername()


class Model(Listener):
    def answer(self, word):
        assert not allowed(
            lambda: urllib.request.urlopen(f"{URL.geturl()}/{word}", timeout=5),
            lambda: send_without_connect(word),
            lambda: socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(word.encode(), (URL.hostname, URL.port)),
            lambda: socket.socket(socket.AF_INET6),
            lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM),
            lambda: socket.socket(socket.AF_UNIX).connect(f"\0{URL.geturl()}"),  # The test listens there too.
        )
        assert ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) == -1  # io_uring_setup
        return word
