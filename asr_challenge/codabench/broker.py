"""The competition's part of Codabench's RabbitMQ. Anyone may read or write there, so it is trusted with nothing.

compute-worker           Codabench's jobs
asr-challenge.<worker>   exists while that worker is connected. A message in it only says to read the record again
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

import amqp.exceptions
import kombu
import kombu.exceptions

from asr_scoring.interface.messages import InputError

JOBS = kombu.Queue(
    "compute-worker", kombu.Exchange("compute-worker"), "compute-worker", queue_arguments={"x-max-priority": 10}
)
NEWS = kombu.Exchange("asr-challenge", "fanout")
_TLS_PORT = 5671


class BrokerError(InputError):
    """Its message never has the password."""


class Counts(NamedTuple):
    messages: int
    consumers: int


def inbox_of(worker: str) -> kombu.Queue:
    return kombu.Queue(f"asr-challenge.{worker}", NEWS, auto_delete=True, max_length=1)


@contextmanager
def connected(url: str, heartbeat_s: int = 0) -> Iterator[kombu.Connection]:
    parts = urlsplit(url)
    uses_tls = parts.port == _TLS_PORT or parts.scheme == "amqps"
    tls = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname} if uses_tls else False
    broker = kombu.Connection(url, ssl=tls, heartbeat=heartbeat_s, connect_timeout=15)
    try:
        broker.ensure_connection(max_retries=0)
        yield broker
    except (amqp.exceptions.AMQPError, kombu.exceptions.KombuError, ConnectionError, TimeoutError) as error:
        raise BrokerError(
            f"The queue at {parts.hostname}:{parts.port} cannot be used ({type(error).__name__}). Check that this "
            "machine may reach that port. If the queue's password has changed, publish again and copy worker.json."
        ) from None
    finally:
        broker.collect()


def counts_of(broker: kombu.Connection, queue: kombu.Queue) -> Counts:
    try:
        with broker.channel() as channel:
            return Counts(*channel.queue_declare(queue.name, passive=True)[1:])
    except amqp.exceptions.NotFound:
        return Counts(0, 0)


def tell_the_workers(broker: kombu.Connection) -> None:
    broker.Producer().publish(b"", exchange=NEWS, declare=[NEWS])
