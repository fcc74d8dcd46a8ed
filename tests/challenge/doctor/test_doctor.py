"""`doctor` against the stand-in engine, whose containers really run both programs and the doctor's own submission."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import stand_in_engine
import worker
from asr_challenge import competition
from asr_challenge.cli import app
from asr_challenge.codabench.bundle import build_bundle
from asr_challenge.display import Display
from asr_challenge.doctor import abilities, compute_worker, data_folder, disk, image
from asr_challenge.doctor.findings import Findings
from asr_challenge.doctor.inside import survey
from asr_challenge.doctor.inside.model import Attempt
from asr_challenge.doctor.small_run import Ingested
from asr_challenge.running.containers.engine import Engine
from asr_ingestion.sandbox.run_folders import LEAST_ROOM_BYTES
from conftest import assert_no_secrets, cli, competition_file, needs, needs_confinement, needs_namespaces

PACKAGES = f"/opt/conda/lib/python3.{sys.version_info.minor}/site-packages"
# A torch whose only GPU is one that it has no kernels for.
TORCH = """
from types import SimpleNamespace
__version__ = "2.5.0+cu124"
cuda = SimpleNamespace(init=lambda: None, device_count=lambda: 1, get_device_name=lambda number: "NVIDIA B200")
def ones(*shape, device):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
"""


def in_containers(test):
    return needs("bwrap")(needs_namespaces(needs_confinement(test)))


@pytest.fixture
def engine(monkeypatch, tmp_path):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(disk, "LEAST_GB", 0)
    with stand_in_engine.serving(monkeypatch, tmp_path) as engine:
        yield engine
    assert not engine.left and not list((tmp_path / "tmp").glob("asr-challenge-doctor-*"))


@pytest.fixture
def full_image(engine, tmp_path, monkeypatch):
    """The stand-in's system folders are read-only, and its scoring packages are the tests' own."""
    (tmp_path / "torch.py").write_text(TORCH)
    engine.files[f"{PACKAGES}/torch.py"] = tmp_path / "torch.py"
    worker.script(tmp_path / "apt-get", "exit 0")
    engine.files["/opt/conda/bin/apt-get"] = tmp_path / "apt-get"
    monkeypatch.setattr(image, "check_packages", lambda *_: None)


def worker_data(kind, data):
    build_bundle(kind, data, False, Path("dist"), Display())
    return Path("dist/worker_data").resolve()


def running_worker(host_directory, *variables, mounted=None):
    return {
        "Name": "/compute_worker",
        "Config": {
            "Image": "codalab/codabench-compute-worker:latest",
            "Env": ["BROKER_URL=pyamqp://me:hunter2@broker.invalid", f"HOST_DIRECTORY={host_directory}", *variables],
        },
        "Mounts": [{"Source": str(mounted or host_directory), "Destination": "/codabench"}],
    }


def doctor(*arguments, status):
    result = CliRunner().invoke(app, ["doctor", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert_no_secrets(result.output)
    assert "hunter2" not in result.output
    return result.stdout


def problems(text):
    return [line for line in str(text).splitlines() if line.startswith("PROBLEM")]


def assert_problems(text, *phrases):
    found = problems(text)
    assert len(found) == len(phrases) and all(map(str.__contains__, found, phrases)), str(text)


def snapshot(folder):
    return {path: (path.stat().st_mode, path.stat().st_ctime_ns) for path in (folder, *folder.rglob("*"))}


@in_containers
@needs("c++")
@pytest.mark.alone
def test_a_good_worker_is_ready(engine, full_image, data, tmp_path):
    (tmp_path / "host").mkdir()
    folder = worker_data("track2", data).rename(tmp_path / "host/data")
    engine.others["worker"] = running_worker(folder.parent, "USE_GPU=True")
    before = snapshot(folder)
    said = doctor("--worker-data", folder, status=0)
    for phrase in "confines submissions", "sees no GPU", "test1 (8 audio files)", "was scored", "worker is ready":
        assert phrase in said
    assert snapshot(folder) == before
    assert all(each.mounts["/app/data"] == (folder, "ro") and each.host["DeviceRequests"] for each in engine.made)


@in_containers
@needs("c++")
def test_all_problems_are_shown_together(engine, full_image, data, tmp_path):
    folder = worker_data("track1", data)
    first, second, *_ = sorted(folder.glob("track1/input/audio/test1/*/*.wav"))
    first.unlink()
    os.truncate(second, second.stat().st_size - 2)
    (folder / "track1/reference/manifest/test2.csv").chmod(0)
    del engine.files["/opt/conda/bin/apt-get"]
    engine.others["worker"] = running_worker("/srv/codabench")
    mine = competition_file(tmp_path, "track1", torch="2.10.0")
    assert_problems(
        doctor("--competition", mine, "--worker-data", folder, status=1),
        "Set USE_GPU=true",
        "--worker-data /srv/codabench/data",
        "cannot install packages with apt",
        'Set `torch: "2.5.0"`',
        "Blackwell",
        "may not read 'track1/reference/manifest/test2.csv'",
        "1 missing and 1 cut short",
    )


@in_containers
def test_the_other_checks_go_on_without_a_gpu_or_a_data_folder(engine, full_image, tmp_path):
    engine.gpu_refusal = "CDI device injection failed: unresolvable CDI devices nvidia.com/gpu=all"
    worker.script(tmp_path / "cc", "echo 'fatal error: Python.h: No such file' >&2; exit 1")
    engine.files["/opt/conda/bin/cc"] = tmp_path / "cc"
    said = doctor("--competition", "track1", "--worker-data", "absent", status=1)
    assert_problems(said, "Python.h", "nvidia-ctk cdi generate", "There is no folder")
    assert "confines submissions" in said and "was scored" in said and not Path("absent").exists()


@in_containers
def test_transcripts_need_only_scoring(engine, full_image):
    said = doctor("--competition", "transcripts", "--public-data", status=0)
    assert "was scored" in said and "Kernel" not in said and "Data" not in said


def test_a_foreign_image_is_found_out(engine):
    engine.image = {"Id": "image", "Config": {"Labels": None, "User": "app"}}
    engine.act = lambda container: (0, "") if container.config["Cmd"] == ["true"] else (127, "python3: not found\n")
    assert_problems(
        doctor("--public-data", status=1),
        "was not built by asr-challenge",
        "does not run as root",
        "does not refuse a submission's own command",
        "Its Python does not work (python3: not found)",
        "The ingestion program cannot run",
    )


def test_an_image_of_another_version_is_found_out():
    findings = Findings()
    image.check_description("name", {"Config": {"Labels": {"asr-challenge.version": "0.0.1"}}}, findings)
    image.check_packages({"jiwer": "0.1"}, findings)
    assert_problems(findings, "built by asr-challenge 0.0.1", "packages are missing or of other versions")
    assert "on this machine only" in str(findings)


def test_with_no_image_the_data_is_still_checked(engine, data):
    engine.image = None
    folder = worker_data("track1", data)
    assert_problems(doctor("--worker-data", folder, status=1), "docker pull", "no folder track2. It holds 'track1'")


def test_exit_statuses_with_no_engine_and_with_bad_input(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    said = cli("doctor", "--worker-data", "absent", status=1).stdout
    assert "No Docker engine answers" in said and "There is no folder" in said
    cli("doctor", "--competition", "absent.yaml", status=2)


def test_data_of_another_bundle_is_found_out(data):
    folder = worker_data("track1", data)
    shutil.move(folder / "track1", folder / "track2")
    with (folder / "track2/input/manifest/test2.csv").open("a") as manifest:
        manifest.write("\n")
    expected, findings = data_folder.expected_by(competition.load("track2")), Findings()
    found = survey.survey_data(folder, expected)
    data_folder.report(folder, expected, json.loads(json.dumps(found)), False, findings)
    assert_problems(findings, "lacks 'reference/manifest/test1_streaming.csv'", "'input/manifest/test2.csv'")


def test_the_running_workers_settings_are_checked(engine):
    engine.others["one"] = running_worker("/codabench", mounted="/srv/codabench")
    engine.others["two"] = running_worker("/codabench", "COMPETITION_CONTAINER_NETWORK_DISABLED=True")
    engine.others["other"] = {"Config": {"Image": "postgres"}}
    findings = Findings()
    compute_worker.check(Engine(), competition.load("track2").options, Path("/codabench/data"), findings)
    assert_problems(findings, "2 compute workers", "not the folder mounted")
    assert "no network" in str(findings)


def judged(confined, notices=(), **failed):
    record = {"confined": confined, "machine": {"system": "Linux 5.15"}, "notices": [{"message": n} for n in notices]}
    findings = Findings()
    attempts = {name: Attempt(name, False, detail) for name, detail in failed.items()}
    abilities.report(Ingested(record, attempts), competition.load("track2").options, findings)
    return str(findings)


def test_a_kernel_that_cannot_confine_is_a_problem():
    said = judged(confined=False, see_no_gpu="it can start CUDA")
    assert_problems(said, "private data is refused", "the model has a GPU")


def test_a_kernel_that_only_costs_apt_is_a_note():
    said = judged(True, ["This kernel lacks something."], install_with_apt="E: rename", rename_across_folders="EXDEV")
    assert not problems(said) and "uses apt will fail" in said and "This kernel lacks something." in said


CODABENCH_QUOTA_BYTES = 15 * 10**9


@pytest.mark.parametrize(
    ("free_bytes", "level"),
    [
        (LEAST_ROOM_BYTES - 1, "PROBLEM"),
        (LEAST_ROOM_BYTES, "note"),
        (3 * CODABENCH_QUOTA_BYTES + LEAST_ROOM_BYTES, "ok"),
    ],
)
def test_a_disk_is_a_problem_just_where_ingestion_would_blame_the_worker(free_bytes, level):
    findings = Findings()
    disk.check("/codabench", free_bytes, findings)
    assert [finding.level for finding in findings] == [level]
