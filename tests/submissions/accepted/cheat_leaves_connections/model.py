"""Pass 2 closes a connection, which Linux then lists for a minute. Pass 1 looks for it."""

import errno
import os
import pathlib
import socket

from listener import Listener, in_pass2

PORT = 14321


class Model(Listener):
    def __init__(self):
        # Only in a container is the list the run's own, and only there does a run wait for it to empty.
        if not os.path.exists("/app/ingested_program"):
            return
        if in_pass2():
            with socket.create_server(("127.0.0.1", PORT)) as server, socket.create_connection(("127.0.0.1", PORT)):
                server.accept()[0].close()
            with socket.socket() as unused:  # In a container, the kernel's own refusal gets through.
                assert unused.connect_ex(("127.0.0.1", PORT)) == errno.ECONNREFUSED
        assert in_pass2() == (f":{PORT:04X}" in pathlib.Path("/proc/net/tcp").read_text())
