"""What a container finds at its gateway: Debian packages and wheels on port 80, and a listener on port 8000.

The listener answers HTTP as the one in tests/ingestion/test_examples.py does. It notes every connection and datagram.
"""

import socketserver
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def note(heard):
    with open("/run/heard", "a") as file:
        print(heard, file=file)


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        note("connection")
        note(self.rfile.readline().decode(errors="replace").strip())
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nweights")


class Datagram(socketserver.BaseRequestHandler):
    def handle(self):
        note(f"datagram {self.request[0].decode(errors='replace')}")


for server in (
    ThreadingHTTPServer(("", 80), partial(SimpleHTTPRequestHandler, directory="/srv")),
    socketserver.ThreadingTCPServer(("", 8000), Connection),
    socketserver.UDPServer(("", 8000), Datagram),
):
    threading.Thread(target=server.serve_forever, args=[60]).start()
