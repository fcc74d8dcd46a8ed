"""The stages that have the network and no test audio: setup and the trial."""

import math
import time

from . import host, machine
from .process import ModelProcess
from .runner import Runner


def set_up(runner: Runner) -> None:
    install = [runner.job.python, "-m", "pip", "install", "--disable-pip-version-check", "--no-input", "-r"]
    runner.progress.begin("setup")
    with runner.stage("setup"):
        for name, command in ("setup.sh", [runner.bash]), ("requirements.txt", install):
            if (runner.folder / name).is_file():
                process = runner.start([*command, str(runner.folder / name)])
                while process.exit_code is None:
                    runner.wait(math.inf)
                if process.exit_code:
                    raise runner.fail(process, name if name == "setup.sh" else f"pip, installing {name},")
                runner.stop(process)


def try_out(runner: Runner) -> machine.Appetite:
    runner.progress.begin("trial")
    with runner.stage("trial"):
        started = time.monotonic()
        model = load(runner)
        load_s = time.monotonic() - started
        before, started = machine.Effort.of(machine.descendants(model.pid)), time.monotonic()
        warm_up(runner, model)
        tree = machine.descendants(model.pid)
        threads = machine.Effort.of(tree).busy_threads(before, time.monotonic() - started)
        return machine.Appetite(threads, machine.memory_mb(tree, "VmHWM"), load_s)


def load(runner: Runner) -> ModelProcess:
    model = runner.start_model()
    if not runner.expect(model, host.READY, runner.job.load_s):
        raise runner.fail(model, "The model", "while loading")
    return model


def warm_up(runner: Runner, model: ModelProcess) -> None:
    model.send(host.WHOLE, runner.public_pcm)
    if not runner.expect(model, host.FINAL, runner.first_clip_patience()):
        raise runner.fail(model, "The model", "on the public clip")
