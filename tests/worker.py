"""Codabench's compute worker, with bubblewrap for its containers: the /app mounts, no capabilities, our ENTRYPOINT.

Like the real image, this one has two Pythons: the submissions', with numpy alone, and the scoring program's.
"""

import shutil
import subprocess
import sys
import sysconfig
import time
import venv
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from asr_challenge import assets

# After 1.25 the worker shows the submission to scoring. For the time being it also copies it over ingestion's output.
LAYOUTS = ("1.25", "later", "later without the copy")
WORKING_GPU = "echo 'GPU 0: A'"
_MOUNT_OVERLAY = 'mount -t overlay overlay -o "userxattr,lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2/merged"'


@dataclass
class Outcome:
    log: str
    status: int
    res: Path
    output: Path

    @property
    def page(self):
        return (self.output / "detailed_results.html").read_text()


def unzip(source, target):
    with zipfile.ZipFile(source) as archive:
        archive.extractall(target)
    return target


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@cache
def image():
    folder = TemporaryDirectory()
    base = Path(folder.name, "conda")
    venv.create(base, symlinks=True)
    for package in Path(sysconfig.get_path("purelib")).glob("numpy*"):
        (next(base.glob("lib/*/site-packages")) / package.name).symlink_to(package)
    (base / "share/folder").mkdir(parents=True)
    (base / "share/file").write_text("part of the image")
    script(Path(folder.name, "asr-challenge/bin/python3"), f'exec {sys.executable} "$@"')
    time.sleep(
        1.1
    )  # Ingestion takes files from the last second for its own run's, and those of a real image are older.
    return folder


def container(command, mounts, entrypoint, nvidia_smi=WORKING_GPU, read_only=("data",)):
    """The submissions' Python is on overlay storage, as under Docker. The rest of the image is read-only."""
    with TemporaryDirectory() as temporary:
        own = Path(temporary)
        for name in "upper", "work", "merged", "gpu":
            (own / name).mkdir()
        if nvidia_smi:
            script(own / "gpu/nvidia-smi", nvidia_smi)
        arguments = ["unshare", "-Urm", "sh", "-c", f'{_MOUNT_OVERLAY} && shift 2 && exec "$@"', "sh"]
        arguments += [Path(image().name, "conda"), own]
        arguments += ["bwrap", "--cap-drop", "ALL", "--unshare-pid", "--unshare-net", "--die-with-parent"]
        arguments += ["--proc", "/proc"]
        arguments += ["--dev", "/dev", "--dir", "/tmp", "--dir", "/var/tmp", "--dir", "/home/image"]
        for folder in "/usr", "/etc", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix:
            arguments += ["--ro-bind-try", folder, folder]
        arguments += ["--bind", own / "merged", "/opt/conda", "--ro-bind", own / "gpu", "/gpu"]
        arguments += ["--ro-bind", Path(image().name, "asr-challenge"), "/opt/asr-challenge"]
        arguments += ["--ro-bind", assets.ROOT / "docker/entrypoint.sh", "/entrypoint.sh"]
        for target, source in mounts.items():
            arguments += ["--ro-bind" if target.partition("/")[0] in read_only else "--bind", source, f"/app/{target}"]
        arguments += [
            "--chdir",
            "/app/program",
            *(["/bin/sh", "/entrypoint.sh"] if entrypoint else []),
            *command.split(),
        ]
        pythons = "/opt/conda/bin" if entrypoint else "/opt/asr-challenge/bin"
        environment = {"PATH": f"{pythons}:/gpu:/usr/bin:/bin", "HOME": "/home/image", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=200)
    return done.returncode, done.stdout.decode("ascii")  # Anything else may lose the rest of a log.


def submit(bundle, upload, folder, phase=0, worker_data=None, entrypoint=True, layout="1.25", nvidia_smi=WORKING_GPU):
    unpacked = unzip(bundle, folder / "bundle")
    document = yaml.safe_load((unpacked / "competition.yaml").read_bytes())
    task = document["tasks"][document["phases"][phase]["tasks"][0]]
    submitted, res, output = unzip(upload, folder / "submitted"), folder / "input/res", folder / "output"
    for each in res, output, folder / "no_data", folder / "shared":
        each.mkdir(parents=True)
    unzip(unpacked / task["reference_data"], folder / "input/ref")
    mounts = {"data": worker_data or folder / "no_data", "output": res}
    if "input_data" in task:
        mounts["input_data"] = unzip(unpacked / task["input_data"], folder / "input_data")
    record, logs = dict.fromkeys(("exitCode", "elapsedTime", "ingestionExitCode", "ingestionElapsedTime")), []
    later = layout != "1.25"

    def run(program, mounts):
        command = yaml.safe_load((program / "metadata.yaml").read_bytes())["command"]
        read_only = ("data", "ingested_program") if later else ("data",)
        status, log = container(command, {**mounts, "program": program}, entrypoint, nvidia_smi, read_only)
        logs.append(log)
        return status

    if not later and (submitted / "metadata.yaml").exists():
        record["exitCode"] = run(submitted, mounts)
    elif not later:
        shutil.copytree(submitted, res, dirs_exist_ok=True)
    if "ingestion_program" in task:
        program = unzip(unpacked / task["ingestion_program"], folder / "ingestion")
        record["ingestionExitCode"] = run(program, {**mounts, "ingested_program": submitted})
    (res / "metadata").write_text(yaml.safe_dump(record))
    if layout == "later":
        shutil.copytree(submitted, res, dirs_exist_ok=True)
    program = unzip(unpacked / task["scoring_program"], folder / "scoring")
    mounts = {"data": mounts["data"], "input": folder / "input", "output": output, "shared": folder / "shared"}
    status = run(program, {**mounts, "ingested_program": submitted} if later else mounts)
    return Outcome("".join(logs), status, res, output)
