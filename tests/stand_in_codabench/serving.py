"""Serves a Site and its storage on two ports, notes every request, and breaks the ones that a test asks it to."""

import json
import re
import traceback
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import uuid4

SERVER_ERROR = 500, b"<h1>Server Error (500)</h1>"


class Refusal(Exception):
    """Its arguments are the status and the body."""


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


class Storage:
    def __init__(self):
        self.url, self.files, self.written, self.requests = "", {}, {}, []

    def save(self, name, data=b""):
        path = f"/private/{uuid4().hex[:12]}/{name}"
        self.files[path], self.written[path] = data, datetime.now(UTC)
        return path

    def signed(self, path):
        return f"{self.url}{path}?Signature=secretsignature{uuid4().hex}" if path else None

    def answer(self, request):
        if request.path not in self.files:
            return 404, b"<Error><Code>NoSuchKey</Code></Error>"
        is_expired = "Expired" in request.query
        if request.method == "PUT":
            signed_type = "text/html" if request.path.endswith(".html") else "application/zip"
            if request.headers["Content-Type"] != signed_type or request.headers["Authorization"] or is_expired:
                return 403, b"<Error><Code>SignatureDoesNotMatch</Code></Error>"
            self.files[request.path], self.written[request.path] = request.body, datetime.now(UTC)
            return 200, b""
        return 200, self.files[request.path], {"Last-Modified": format_datetime(self.written[request.path], True)}


def _handler(service, faults):
    one_at_a_time = Lock()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            parts, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, unquote(parts.path), dict(parse_qsl(parts.query)), self.headers, body)
            if len(body) < int(self.headers.get("Content-Length", 0)):
                return
            service.requests.append(request)
            fault = next((each for each in faults if re.search(each[0], f"{request.method} {request.path}")), None)
            if fault:
                faults.remove(fault)
            try:
                with one_at_a_time:
                    reply = service.answer(request) if not fault or fault[1] == "drop the reply" else fault[1]
            except Refusal as refusal:
                reply = refusal.args
            except Exception:
                traceback.print_exc()
                reply = SERVER_ERROR
            if fault and isinstance(fault[1], str):
                return
            status, content, *headers = reply
            content = content if isinstance(content, bytes) else json.dumps(content, default=str).encode()
            with suppress(ConnectionError):  # A worker has been killed.
                self._send(status, content, headers)

        def _send(self, status, content, headers):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **(headers[0] if headers else {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    return Handler


@contextmanager
def serving(site):
    """Each of `site.faults` is a pattern and a reply, "drop the request" or "drop the reply". It happens once."""
    servers = []
    for service in site, site.storage:
        servers.append(
            ThreadingHTTPServer(("127.0.0.1", urlsplit(service.url).port or 0), _handler(service, site.faults))
        )
        service.url = f"http://127.0.0.1:{servers[-1].server_port}"
        Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield site
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()
