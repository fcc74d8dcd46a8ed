"""A real RabbitMQ on loopback, from Debian's package rabbitmq-server."""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import kombu

from conftest import eventually

PROGRAM = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class RabbitMq:
    def __init__(self, folder, password):
        self._folder, (self._port, self._cluster_port, self._names_port) = folder, _free_ports(3)
        self.url = f"pyamqp://workers:{password}@127.0.0.1:{self._port}//"
        settings = [f"listeners.tcp.1 = 127.0.0.1:{self._port}", "default_user = workers", f"default_pass = {password}"]
        settings += ["distribution.listener.interface = 127.0.0.1", "disk_free_limit.absolute = 1MB"]
        (folder / "rabbitmq.conf").write_text("\n".join(settings) + "\n")

    def start(self):
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": self._folder,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": self._names_port,
            "RABBITMQ_NODENAME": "tests@localhost",
            "RABBITMQ_DIST_PORT": self._cluster_port,
            "RABBITMQ_CONFIG_FILE": self._folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self._folder / "plugins",
            "RABBITMQ_MNESIA_BASE": self._folder,
            "RABBITMQ_LOG_BASE": self._folder,
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none",
        }
        options = {"env": {name: str(value) for name, value in environment.items()}, "start_new_session": True}
        # Erlang would otherwise start its name server by itself, and leave it running.
        self._processes = [
            subprocess.Popen(each, stdout=subprocess.DEVNULL, **options) for each in (["epmd"], [PROGRAM])
        ]
        eventually(self._answers)

    def _answers(self):
        assert self._processes[1].poll() is None
        with suppress(OSError, kombu.exceptions.OperationalError), kombu.Connection(self.url) as broker:
            return bool(broker.ensure_connection(max_retries=0))

    def stop(self):
        for process in reversed(self._processes):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()

    def empty(self):
        with kombu.Connection(self.url) as broker:
            broker.channel().queue_delete("compute-worker")
