"""Codabench's compute worker, if it runs on this engine. Its variables hold the queue's password: show none of them."""

import os
import re
from pathlib import Path

from ..competition import Options
from ..running.containers.engine import Description, Engine
from ..running.containers.worker import WorkerSettings
from .findings import Findings

_OWN_FOLDER = "/codabench"  # Where the worker, inside its own container, unpacks submissions.
_DEFAULT_HOST_DIRECTORY = "/tmp/codabench"
_RESTART = "in its .env file, and run `docker compose up -d`."


def check(engine: Engine, options: Options, data: Path | None, findings: Findings) -> WorkerSettings | None:
    """Returns the settings of the worker that was found."""
    listed = [each for each in engine.running() if re.search("compute[-_]worker", f"{each['Image']} {each['Command']}")]
    workers = list(filter(None, (engine.inspect(each["Id"]) for each in listed)))
    if not workers:
        unchecked = "USE_GPU and HOST_DIRECTORY were" if options.on_gpus else "HOST_DIRECTORY was"
        findings.note("Worker", f"No Codabench compute worker is running here, so its {unchecked} not checked.")
        return None
    if len(workers) > 1 and options.traits.streams:
        findings.problem(
            "Worker", f"{len(workers)} compute workers run here, and would disturb each other's latencies. Keep one."
        )
    settings = [_check_one(worker, options, data, findings) for worker in workers]
    return settings[0]


def _check_one(worker: Description, options: Options, data: Path | None, findings: Findings) -> WorkerSettings:
    name = f"The container {worker['Name'].lstrip('/')}"
    variables = dict(entry.partition("=")[::2] for entry in worker["Config"]["Env"] or ())
    settings = WorkerSettings.read(variables)
    host_directory = Path(variables.get("HOST_DIRECTORY", _DEFAULT_HOST_DIRECTORY))
    mounted = next((each["Source"] for each in worker["Mounts"] if each["Destination"] == _OWN_FOLDER), None)
    problems = []
    if options.on_gpus and not settings.use_gpu:
        problems.append(f"{name} gives submissions no GPU. Set USE_GPU=true {_RESTART}")
    if not mounted or not _is_same(Path(mounted), host_directory):
        problems.append(
            f"{name} has HOST_DIRECTORY={host_directory}, and that is not the folder mounted at its {_OWN_FOLDER}, "
            "so submissions would find their folders empty. Give both the same path."
        )
    if data and not _is_same(data, host_directory / "data"):
        problems.append(
            f"{name} takes its data from {host_directory / 'data'}, and not from {data}. "
            f"Put the data there, and run this again with --worker-data {host_directory / 'data'}."
        )
    for problem in problems:
        findings.problem("Worker", problem)
    if not problems:
        gpus = "USE_GPU=true and " if settings.use_gpu else ""
        findings.ok("Worker", f"{name} is running, with {gpus}HOST_DIRECTORY={host_directory}.")
    if settings.network_disabled and options.traits.runs_code:
        findings.note(
            "Worker",
            f"{name} gives submissions no network, so their setup can download nothing. "
            f"To allow that, remove COMPETITION_CONTAINER_NETWORK_DISABLED {_RESTART}",
        )
    return settings


def _is_same(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
