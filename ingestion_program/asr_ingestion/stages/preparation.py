"""The stages that have the network and no test audio: setup and the trial.

The trial goes on into the first pass: until a process there has loaded and warmed up, a failure is the trial's.
"""

import math
import time

from ..machine import procfs
from ..machine.capacity import ResourceUse
from ..machine.meters import ProcMeter, PsMeter
from ..record import Record
from ..sandbox import snapshot, workspace
from ..sandbox.process import ModelProcess
from ..untrusted import host
from . import ports
from .supervisor import Supervisor

_APT_WAS_SKIPPED = (
    "setup.sh calls apt, which a local run skips, since it would change your computer. A worker runs it. "
    "Install those packages here yourself, or run with --docker."
)


def set_up_once(supervisor: Supervisor, record: Record) -> None:
    """The points of a sweep each start from a copy of what the first one's setup left."""
    computer = supervisor.job.users_computer
    copy = snapshot.of_setup(computer) if computer else None
    if not copy or not copy.exists():
        _set_up(supervisor, record)
        if copy:
            copy.save()


def _set_up(supervisor: Supervisor, record: Record) -> None:
    install = [supervisor.job.python, "-m", "pip", "install", "--disable-pip-version-check", "--no-input", "-r"]
    supervisor.progress.begin("setup")
    with supervisor.stage("setup"):
        for name, command in ("setup.sh", [supervisor.bash]), ("requirements.txt", install):
            if (supervisor.folder / name).is_file():
                process = supervisor.start([*command, str(supervisor.folder / name)])
                while process.exit_code is None:
                    supervisor.wait(math.inf)
                if name == "setup.sh" and supervisor.job.users_computer and workspace.called_apt(supervisor.workspace):
                    record["notices"].append({"message": _APT_WAS_SKIPPED})
                if process.exit_code:
                    raise supervisor.fail(process, name if name == "setup.sh" else f"pip, installing {name},")
                supervisor.stop(process)


def try_out(supervisor: Supervisor) -> tuple[ResourceUse, list[int]]:
    """Also returns the ports on which the model listened."""
    supervisor.progress.begin("trial")
    began_ns = time.time_ns()
    with supervisor.stage("trial"):
        started = time.monotonic()
        model = load(supervisor)
        load_s = time.monotonic() - started
        meter = ProcMeter(model.pid) if procfs.exists() else PsMeter(model.pid)
        warm_up(supervisor, model)
        use = ResourceUse(meter.busy_threads(), meter.memory_mb(), load_s)
        listening = ports.of(model)
    ports.wait_until_free(supervisor, listening)
    workspace.share_large_downloads(supervisor.workspace, began_ns)
    if supervisor.job.users_computer:
        workspace.copy_model_caches(supervisor.workspace, supervisor.job.users_computer, began_ns)
    return use, listening


def load(supervisor: Supervisor) -> ModelProcess:
    model = supervisor.start_model()
    if not supervisor.expect(model, host.READY, supervisor.job.load_s):
        raise supervisor.fail(model, "The model", "while loading")
    return model


def warm_up(supervisor: Supervisor, model: ModelProcess) -> None:
    model.send_public_clip()
    if not supervisor.expect(model, host.FINAL, supervisor.first_clip_timeout_s()):
        raise supervisor.fail(model, "The model", "on the public clip")
