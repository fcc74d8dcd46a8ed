"""`image` and `run --docker` through the real SDK, against a stand-in engine that runs containers with bubblewrap."""

import io
import json
import re
import struct
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import worker
from conftest import cli, fake_gpus, needs, needs_confinement, needs_namespaces, read_json, submission


class Engine(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        state, body = self.server.state, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, status, reply = re.sub(r"^/v[\d.]+", "", self.path), 200, {}
        if path.startswith("/version"):
            reply = {"ApiVersion": "1.45"}
        elif path.startswith("/build"):
            with tarfile.open(fileobj=io.BytesIO(body)) as context:
                state.update(build=path, context=context.getnames())
            reply = state.get("build_reply", {"stream": "Step 1\n"})
        elif path.startswith("/images"):
            status, reply = (200, {"Id": "image"}) if "build" in state else (404, {"message": "No such image"})
        elif path.startswith("/containers/create"):
            state["containers"].append(json.loads(body))
            reply = {"Id": "one"}
        elif path.endswith("/start"):
            made = state["containers"][-1]
            mounts = {mount["Target"].removeprefix("/app/"): mount["Source"] for mount in made["HostConfig"]["Mounts"]}
            state["status"], state["log"] = worker.container(" ".join(made["Cmd"]), mounts, entrypoint=True)
        elif "/logs" in path:
            reply = struct.pack(">BxxxL", 1, len(state["log"])) + state["log"].encode()
        else:
            state["removed"] += self.command == "DELETE"
            reply = {"Id": "one", "Config": {"Tty": False}, "StatusCode": state.get("status")}
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_DELETE = answer


@pytest.fixture
def engine(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Engine) as server:
        server.state = {"containers": [], "removed": 0}
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        yield server.state
        server.shutdown()


@pytest.mark.parametrize("arguments", [["image"], ["run", "--docker"]])
def test_with_no_engine_it_says_so(arguments, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    assert "No Docker engine answers" in cli(*arguments, status=2).stderr


def test_the_build_sends_no_data_and_reports_a_failure(engine):
    assert "asr-challenge image" in cli("run", "--docker", status=2).stderr
    cli("image", "--base", "mine", status=0)
    assert sorted(engine["context"]) == ["Dockerfile", "docker", "docker/entrypoint.sh", "docker/requirements.txt"]
    assert "t=asr-challenge" in engine["build"] and "mine" in engine["build"]
    engine["build_reply"] = {"error": "no space left"}
    assert "no space left" in cli("image", status=2).stderr


@needs("bwrap")
@needs_namespaces
@needs_confinement
@pytest.mark.parametrize("kind", ["track1", "track2"])
def test_a_rehearsal_in_the_image(engine, data, tmp_path, monkeypatch, kind):
    engine["build"] = ""
    fake_gpus(tmp_path, monkeypatch)
    cli("run", submission(tmp_path), "--docker", "--competition", kind, "--data", data, "--out", "out", status=0)
    assert read_json(Path("out/scores.json"))["cer"] == 0
    assert Path("out/report.html").exists() and Path("out/test2.predict.csv").exists()
    ingestion, scoring = (made["HostConfig"] for made in engine["containers"])
    assert {"DAC_OVERRIDE", "SETUID", "KILL"} <= set(ingestion["CapDrop"])
    assert ingestion["SecurityOpt"] == ["no-new-privileges"] and engine["removed"] == 2
    assert "/app/input" not in [mount["Target"] for mount in ingestion["Mounts"]]
    assert bool(ingestion.get("DeviceRequests")) == (kind == "track1") and not scoring.get("DeviceRequests")
