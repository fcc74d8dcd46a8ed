"""Codabench's compute worker, with bubblewrap for its containers: the /app mounts, no capabilities, our ENTRYPOINT."""

import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from asr_challenge import assets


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


def container(command, mounts, entrypoint):
    """This environment stands in for the image, read-only, with throwaway folders where a setup writes."""
    arguments = ["bwrap", "--cap-drop", "ALL", "--unshare-pid", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    for folder in "/tmp", "/opt", "/home/image":
        arguments += ["--tmpfs", folder]
    for folder in "/usr", "/etc", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix:
        arguments += ["--ro-bind-try", folder, folder]
    arguments += ["--ro-bind", assets.ROOT / "docker/entrypoint.sh", "/entrypoint.sh"]
    for target, source in mounts.items():
        arguments += ["--ro-bind" if target == "data" else "--bind", source, f"/app/{target}"]
    arguments += ["--chdir", "/app/program", *(["/bin/sh", "/entrypoint.sh"] if entrypoint else []), *command.split()]
    environment = {"PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin", "HOME": "/home/image"}
    done = subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=200)
    return done.returncode, done.stdout.decode("ascii")  # Anything else may lose the rest of a log.


def submit(bundle, upload, folder, phase=0, worker_data=None, entrypoint=True):
    unpacked = unzip(bundle, folder / "bundle")
    document = yaml.safe_load((unpacked / "competition.yaml").read_bytes())
    task = document["tasks"][document["phases"][phase]["tasks"][0]]
    submitted, res, output = unzip(upload, folder / "submitted"), folder / "input/res", folder / "output"
    for each in res, output, folder / "no_data":
        each.mkdir(parents=True)
    unzip(unpacked / task["reference_data"], folder / "input/ref")
    mounts = {"data": worker_data or folder / "no_data", "output": res}
    if "input_data" in task:
        mounts["input_data"] = unzip(unpacked / task["input_data"], folder / "input_data")
    record, logs = dict.fromkeys(("exitCode", "elapsedTime", "ingestionExitCode", "ingestionElapsedTime")), []

    def run(program, mounts):
        command = yaml.safe_load((program / "metadata.yaml").read_bytes())["command"]
        status, log = container(command, {**mounts, "program": program}, entrypoint)
        logs.append(log)
        return status

    if (submitted / "metadata.yaml").exists():
        record["exitCode"] = run(submitted, mounts)
    else:
        shutil.copytree(submitted, res, dirs_exist_ok=True)
    if "ingestion_program" in task:
        program = unzip(unpacked / task["ingestion_program"], folder / "ingestion")
        record["ingestionExitCode"] = run(program, {**mounts, "ingested_program": submitted})
    (res / "metadata").write_text(yaml.safe_dump(record))
    program = unzip(unpacked / task["scoring_program"], folder / "scoring")
    status = run(program, {"data": mounts["data"], "input": folder / "input", "output": output})
    return Outcome("".join(logs), status, res, output)
