"""The stages that have the network and no test audio: setup and the trial."""

import math
import time

from ..machine import usage
from ..machine.capacity import ResourceUse
from ..sandbox.process import ModelProcess
from ..untrusted import host
from .supervisor import Supervisor


def set_up(supervisor: Supervisor) -> None:
    install = [supervisor.job.python, "-m", "pip", "install", "--disable-pip-version-check", "--no-input", "-r"]
    supervisor.progress.begin("setup")
    with supervisor.stage("setup"):
        for name, command in ("setup.sh", [supervisor.bash]), ("requirements.txt", install):
            if (supervisor.folder / name).is_file():
                process = supervisor.start([*command, str(supervisor.folder / name)])
                while process.exit_code is None:
                    supervisor.wait(math.inf)
                if process.exit_code:
                    raise supervisor.fail(process, name if name == "setup.sh" else f"pip, installing {name},")
                supervisor.stop(process)


def try_out(supervisor: Supervisor) -> ResourceUse:
    supervisor.progress.begin("trial")
    with supervisor.stage("trial"):
        started = time.monotonic()
        model = load(supervisor)
        load_s = time.monotonic() - started
        before, started = usage.CpuDemand.of(usage.descendants(model.pid)), time.monotonic()
        warm_up(supervisor, model)
        tree = usage.descendants(model.pid)
        threads = usage.CpuDemand.of(tree).busy_threads(before, time.monotonic() - started)
        return ResourceUse(threads, usage.memory_mb(tree, "VmHWM"), load_s)


def load(supervisor: Supervisor) -> ModelProcess:
    model = supervisor.start_model()
    if not supervisor.expect(model, host.READY, supervisor.job.load_s):
        raise supervisor.fail(model, "The model", "while loading")
    return model


def warm_up(supervisor: Supervisor, model: ModelProcess) -> None:
    model.send_public_clip()
    if not supervisor.expect(model, host.FINAL, supervisor.first_clip_timeout_s()):
        raise supervisor.fail(model, "The model", "on the public clip")
