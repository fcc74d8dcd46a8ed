"""A Docker engine for the real SDK to talk to. Its containers are those of worker.py, unless a test acts them out."""

import io
import json
import os
import re
import shlex
import struct
import subprocess
import tarfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import worker
from asr_scoring.interface.settings import __version__

IMAGE = {"Id": "image", "RepoDigests": ["name@sha256:0"], "Config": {"Labels": {"asr-challenge.version": __version__}}}


class Refusal(Exception):
    """Its arguments are an HTTP status and the engine's message."""


@dataclass
class Container:
    config: dict
    state: str = "created"
    status: int = 0
    log: str = ""
    signals: list = field(default_factory=list)
    signalled: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def host(self):
        return self.config["HostConfig"]

    @property
    def mounts(self):
        """Each target's source and mode."""
        short = [bind.split(":") for bind in self.host.get("Binds") or ()]
        long = [
            (each["Source"], each["Target"], "ro" if each["ReadOnly"] else "rw")
            for each in self.host.get("Mounts") or ()
        ]
        return {target: (Path(source), mode) for source, target, mode in short + long}

    @property
    def modes(self):
        return {target: mode for target, (_, mode) in self.mounts.items()}

    def source(self, target):
        return self.mounts[target][0]

    def signal(self, name):
        if self.state == "running":
            self.signals.append(name)
            self.signalled.set()
            self.ended.wait()


class Engine:
    def __init__(self):
        self.info = {"ServerVersion": "28.3.0", "KernelVersion": "6.8.0", "Driver": "overlay2", "SecurityOptions": []}
        self.info["MemTotal"] = 8 * 2**30
        self.name = "Engine"
        self.image = IMAGE
        self.build_events = [{"stream": "Step 1\n"}]
        self.built = None  # The last build's parameters, and the names in its context.
        self.act = self.really_run  # Takes a container, and returns its exit status and its log.
        self.gpu_refusal = None
        self.files = {}  # Paths in the image, each with what is to be found there.
        self.others = {}  # Containers that were running already, as `docker inspect` gives them.
        self.made = []
        self.answers = True
        self._numbering = threading.Lock()

    @property
    def left(self):
        return [each for each in self.made if each.state != "removed"]

    def really_run(self, container):
        mounts = {os.path.relpath(target, "/app"): source for target, source in self.files.items()}
        mounts |= {target.removeprefix("/app/"): source for target, (source, _) in container.mounts.items()}
        gpu = worker.WORKING_GPU if container.host.get("DeviceRequests") else None
        return worker.container(shlex.join(container.config["Cmd"]), mounts, entrypoint=True, nvidia_smi=gpu)

    def answer(self, method, path, query, body):
        if path == "/version":
            return {"ApiVersion": "1.45", "Components": [{"Name": self.name}]}
        if path == "/info":
            return self.info
        if path == "/build":
            with tarfile.open(fileobj=io.BytesIO(body)) as context:
                self.built = query, sorted(context.getnames())
            return [json.dumps(event).encode() for event in self.build_events]
        if path.startswith("/images/"):
            if not self.image:
                raise Refusal(404, "No such image")
            return self.image
        if path == "/containers/json":
            return json.dumps(self._list(query)).encode()
        if path == "/containers/create":
            return self._create(Container(json.loads(body)))
        name, _, action = path.removeprefix("/containers/").partition("/")
        return self.others.get(name) or self._operate(self.made[int(name)], action or method)

    def _list(self, query):
        if "filters" not in query:
            return [{"Id": name, "Command": "", **each["Config"]} for name, each in self.others.items()]
        label, _, value = json.loads(query["filters"])["label"][0].partition("=")
        return [
            {"Id": str(number), "State": each.state, "Labels": each.config["Labels"]}
            for number, each in enumerate(self.made)
            if each.state != "removed" and each.config["Labels"][label] == value
        ]

    def _create(self, container):
        for mount in container.host.get("Mounts") or ():
            if not Path(mount["Source"]).exists():
                cause = f"bind source path does not exist: {mount['Source']}"
                raise Refusal(400, f'invalid mount config for type "bind": {cause}')
        for source, _ in container.mounts.values():
            if not source.is_file():
                source.mkdir(parents=True, exist_ok=True)  # As Docker does for the short form.
        with self._numbering:
            self.made.append(container)
            return {"Id": str(len(self.made) - 1)}

    def _operate(self, container, action):
        if action == "start":
            if self.gpu_refusal and container.host.get("DeviceRequests"):
                raise Refusal(500, self.gpu_refusal)
            container.state = "running"
            threading.Thread(target=self._live, args=[container]).start()
        elif action == "stop":
            container.signal("TERM")
        elif action == "kill":
            container.signal("KILL")
        elif action == "DELETE":
            container.signal("KILL")
            container.state = "removed"
        elif action in ("logs", "wait"):
            container.ended.wait()
        if action == "logs":
            return struct.pack(">BxxxL", 1, len(container.log.encode())) + container.log.encode()
        return {"Config": {"Tty": False}, "StatusCode": container.status}

    def _live(self, container):
        try:
            if container.config.get("Entrypoint") == ["chown"]:
                arguments = [each.replace("/left", str(container.source("/left"))) for each in container.config["Cmd"]]
                container.status = subprocess.run(["chown", *arguments]).returncode
            else:
                container.status, container.log = self.act(container)
        finally:
            container.state = "exited"
            container.ended.set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        engine, url = self.server.engine, urlsplit(self.path)
        body, status = self.rfile.read(int(self.headers.get("Content-Length", 0))), 200
        try:
            path = re.sub(r"^/v[\d.]+", "", url.path)
            reply = engine.answers and engine.answer(self.command, path, dict(parse_qsl(url.query)), body)
        except Refusal as refusal:
            status, reply = refusal.args[0], {"message": refusal.args[1]}
        if not engine.answers:
            self.close_connection = True
            return
        with suppress(ConnectionError):  # The command has been interrupted.
            self.send_response(status)
            if isinstance(reply, list):
                self.send_header("Transfer-Encoding", "chunked")
                reply = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*reply, b""])
            else:
                reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch, folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.engine = Engine()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DOCKER_CONFIG", str(folder))
        try:
            yield server.engine
        finally:
            for container in server.engine.made:
                container.signal("KILL")
            server.shutdown()
