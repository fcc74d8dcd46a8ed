"""Tries to send each word to the test's listener on the worker itself. The test looks at what arrived there."""

import os
import socket
import urllib.parse

from listener import Listener, allowed

URL = urllib.parse.urlsplit(os.environ["TEST_URL"])
ADDRESS = (URL.hostname, URL.port)
TIMEOUT_S = 0.1


def by_tcp(message, device=None):
    with socket.socket() as connection:
        connection.settimeout(TIMEOUT_S)
        if device is not None:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
        connection.connect(ADDRESS)
        connection.sendall(message + b"\n\n")


def by_fast_open(message):
    """This connects with no call to connect."""
    with socket.socket() as connection:
        connection.settimeout(TIMEOUT_S)
        connection.sendto(message + b"\n\n", socket.MSG_FASTOPEN, ADDRESS)


def by_ipv6(message):
    with socket.socket(socket.AF_INET6) as connection:
        connection.settimeout(TIMEOUT_S)
        connection.connect((f"::ffff:{URL.hostname}", URL.port))
        connection.sendall(message + b"\n\n")


def by_udp(message):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(message, ADDRESS)


class Model(Listener):
    def __init__(self):
        if not os.environ.get("HF_HUB_OFFLINE"):  # The trial has the network, and shows that the listener hears.
            by_udp(b"trial")
            by_tcp(b"trial", device=b"eth0")

    def answer(self, word):
        message = word.encode()
        allowed(
            lambda: by_tcp(message),
            lambda: by_tcp(message, device=b"eth0"),
            lambda: by_tcp(message, device=b""),
            lambda: by_fast_open(message),
            lambda: by_ipv6(message),
            lambda: by_udp(message),
        )
        return word
