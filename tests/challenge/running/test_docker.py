"""`image` and `run --docker` through the real SDK, against a stand-in engine."""

import json
import os
import re
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

import stand_in_engine
from asr_challenge.assets import ROOT
from asr_challenge.running.containers import errors
from asr_challenge.running.containers.engine import Engine
from asr_challenge.running.containers.worker import Worker, WorkerSettings
from asr_scoring.interface.settings import __version__
from conftest import (
    cli,
    command,
    eventually,
    fake_gpus,
    needs,
    needs_confinement,
    needs_namespaces,
    read_json,
    submission,
)

# Root without its capabilities is held to file permissions, as any user is.
AS_A_USER = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.geteuid() == 0 else ()
CONTAINERS_ROOT = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to make another user's files")


def granted_by_docker(dropped):
    """What is left of CapEff, which is a80425fb in a container with Docker's defaults. The bits are Linux's."""
    header = Path("/usr/include/linux/capability.h").read_text()
    bits = dict(re.findall(r"#define CAP_(\w+)\s+(\d+)", header))
    return 0xA80425FB & ~sum(1 << int(bits[name]) for name in dropped)


@pytest.fixture
def engine(monkeypatch, tmp_path):
    with stand_in_engine.serving(monkeypatch, tmp_path) as engine:
        yield engine


@pytest.fixture
def run(data, tmp_path):
    return ["run", submission(tmp_path), "--docker", "--competition", "track1", "--data", data]


def leave_roots_files(container):
    nested = container.source("/app/output") / "copy/weights"
    nested.mkdir(parents=True)
    (nested / "model.bin").touch()
    for path in nested / "model.bin", nested, nested.parent:
        path.chmod(0o700)
        os.chown(path, CONTAINERS_ROOT, CONTAINERS_ROOT)


def run_until_signalled(container):
    leave_roots_files(container)
    container.signalled.wait()
    return 137, ""


def start(engine, arguments):
    listening = ("env", "--default-signal=INT,HUP")  # A job in the background, or under nohup, ignores them.
    process = subprocess.Popen([*listening, *AS_A_USER, *command(*arguments)], stderr=subprocess.PIPE, text=True)
    eventually(lambda: engine.made and engine.made[0].state == "running")
    return process


@pytest.mark.parametrize("arguments", [["image"], ["run", "--docker"]])
def test_with_no_engine_it_says_so(arguments, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    assert "No Docker engine answers" in cli(*arguments, status=2).stderr


def test_a_user_who_may_not_use_the_socket_is_told_to_join_the_group(monkeypatch):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("closed")
        Path("closed").chmod(0)
        monkeypatch.setenv("DOCKER_HOST", "unix:///proc/self/cwd/closed")
        assert "usermod -aG docker" in cli("image", status=2, within=AS_A_USER).stderr


def test_a_missing_image_is_named(engine):
    engine.image = None
    assert "run `asr-challenge image`" in cli("run", "--docker", status=2).stderr


def test_the_build_sends_no_data_and_needs_no_credential_helper(engine, tmp_path):
    (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
    engine.build_events = [{"stream": "\x1b[91mdebconf: delaying\r\n\x1b[0m"}, {"stream": "\x1b[0m"}]
    notice, *log = cli("image", "--base", "mine", status=0).stderr.splitlines()
    assert "credential helper" in notice and log == ["debconf: delaying"]
    parameters, context = engine.built
    assert context == ["Dockerfile", "docker", *sorted(f"docker/{name}" for name in os.listdir(ROOT / "docker"))]
    assert parameters["t"].startswith("asr-challenge") and "mine" in parameters["buildargs"]
    assert json.loads(parameters["labels"]) == {"asr-challenge.version": __version__}


def test_a_failed_build_is_reported(engine):
    engine.build_events = [{"error": "no space left"}]
    assert "no space left" in cli("image", status=2).stderr


@needs("bwrap")
@needs_namespaces
@needs_confinement
@pytest.mark.skipif(not os.path.exists("/usr/include/linux/capability.h"), reason="needs Linux's headers")
@pytest.mark.parametrize("kind", ["track1", "track2"])
def test_a_rehearsal_starts_its_containers_as_a_worker_does(engine, data, tmp_path, monkeypatch, kind):
    fake_gpus(tmp_path, monkeypatch)
    monkeypatch.setenv("COMPETITION_CONTAINER_HTTPS_PROXY", "http://proxy.invalid")
    cli("run", submission(tmp_path), "--docker", "--competition", kind, "--data", data, "--out", "out", status=0)
    assert read_json(Path("out/scores.json"))["cer"] == 0
    assert Path("out/report.html").exists() and Path("out/test2.predict.csv").exists()
    assert not engine.left and not Path("out/.asr-challenge-work").exists()
    ingestion, scoring = engine.made
    common = {"/app/program": "z", "/app/output": "z", "/app/data": "ro"}
    assert ingestion.modes == {**common, "/app/ingested_program": "rw", "/app/input_data": "rw"}
    assert scoring.modes == {**common, "/app/shared": "rw", "/app/input": "rw"}
    for container in engine.made:
        assert granted_by_docker(container.host["CapDrop"]) == 0
        assert container.host["SecurityOpt"] == ["no-new-privileges"] and container.host["UsernsMode"] == "host"
        assert "ShmSize" not in container.host and not container.config.get("User")
        assert container.config["Env"] == ["PYTHONUNBUFFERED=1", "http_proxy=", "https_proxy=http://proxy.invalid"]
        gpus = [(each["Driver"], each["DeviceIDs"]) for each in container.host.get("DeviceRequests") or ()]
        assert gpus == ([("cdi", ["nvidia.com/gpu=all"])] if kind == "track1" else [])


@needs_root
@needs("bwrap")
@needs_namespaces
@needs_confinement
def test_a_user_with_a_strict_umask_gets_the_results_that_root_wrote(engine, run):
    closed_to_strangers = []

    def act(container):
        for source, _ in container.mounts.values():
            paths = (source, *source.rglob("*"))
            closed_to_strangers.extend(path for path in paths if not path.stat().st_mode & stat.S_IROTH)
        ended = engine.really_run(container)
        for path in container.source("/app/output").iterdir():
            os.chown(path, CONTAINERS_ROOT, CONTAINERS_ROOT)
        return ended

    engine.act = act
    cli(*run, "--out", "12:00", status=0, within=(*AS_A_USER, "sh", "-c", 'umask 077 && exec "$@"', "sh"))
    assert not closed_to_strangers and not Path("12:00/.asr-challenge-work").exists()
    assert {(path.stat().st_uid, path.stat().st_mode & 0o777) for path in Path("12:00").iterdir()} == {(0, 0o600)}


@needs_root
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_an_interrupted_run_stops_its_container_gently_and_leaves_nothing(engine, run, number):
    engine.act = run_until_signalled
    with start(engine, run) as process:
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert engine.made[0].signals == ["TERM"] and not engine.left and not any(Path("runs").iterdir())


@needs_root
@pytest.mark.parametrize("what_dies", ["the command", "the engine"])
def test_the_next_run_clears_up_after_one_that_could_not(engine, run, what_dies):
    engine.act = run_until_signalled
    with start(engine, run) as process:
        if what_dies == "the command":
            process.kill()
        else:
            engine.answers = False
            engine.made[0].signal("KILL")
            assert "The Docker engine stopped answering" in process.stderr.read()
            assert not list(Path("runs").rglob("*.csv"))
    engine.answers = True
    engine.act = lambda container: leave_roots_files(container) or (137, "")
    assert "container was killed" in cli(*run, status=2, within=AS_A_USER).stderr
    assert not engine.left and not any(Path("runs").iterdir())


def test_a_gpu_that_cdi_does_not_know_is_explained(engine, run, tmp_path, monkeypatch):
    fake_gpus(tmp_path, monkeypatch)
    engine.gpu_refusal = "CDI device injection failed: unresolvable CDI devices nvidia.com/gpu=all"
    message = cli(*run, status=2).stderr
    assert "nvidia-ctk cdi generate" in message and "CUDA_VISIBLE_DEVICES=-1" in message and not engine.left


@pytest.mark.parametrize(
    ("explanation", "advice"),
    [
        ('could not select device driver "cdi" with capabilities: []', "daemon.json"),
        ('error mounting "/usr/lib/libcuda.so.550.54" to rootfs: no such file or directory', "cdi generate"),
        ("mkdir /var/lib/docker/overlay2/0: no space left on device", "docker system df"),
        ("error while creating mount source path '/nfs/runs': permission denied", "local disk"),
        ("something new", "something new"),
    ],
)
def test_each_refusal_says_what_to_do(explanation, advice):
    assert advice in str(errors.refusal(explanation))


def test_selinux_relabels_our_copies_and_never_the_users_data(engine, tmp_path, data):
    engine.info["SecurityOptions"], engine.name = ["name=selinux"], "Podman Engine"
    engine.act = lambda container: (0, "")
    (data / "audio").chmod(0o700)
    (tmp_path / "copy").mkdir()
    worker = Worker(Engine(), "image", WorkerSettings.read({}), tmp_path / "containers", data)
    worker.score(tmp_path / "copy", tmp_path / "results", print)
    modes = engine.made[0].modes
    assert modes.pop("/app/data") == "ro" and set(modes.values()) == {"z"}
    assert (data / "audio").stat().st_mode & 0o777 == 0o700
    assert engine.made[0].host["SecurityOpt"] == ["label=disable"]


def test_a_link_in_the_output_is_not_followed(engine, tmp_path, data):
    engine.act = lambda container: (container.source("/app/output") / "submission.log").symlink_to(data) or (0, "")
    worker = Worker(Engine(), "image", WorkerSettings.read({}), tmp_path / "containers")
    worker.run({}, ["true"], {}, print, tmp_path / "results")
    assert not any((tmp_path / "results").iterdir()) and data.exists()
