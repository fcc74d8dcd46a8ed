"""Starts a container in the virtual machine as Codabench's compute worker does.

It shares nothing with asr_challenge/running/containers/, so that a mistake there is not repeated here.
"""

import shlex

from .images import IMAGE

_DROPPED_CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID "
    "SYS_CHROOT"
).split()
_FOLDER = "/codabench/run"


def run(guest, variables, command, mounts, entrypoint=True, nvidia_smi=None, read_only=("data",)):
    """Takes the place of `container` in tests/worker.py. The mounts are copied in, and the output is copied back."""
    guest.put(_FOLDER, mounts)
    arguments = ["docker", "run", "--rm", "--userns=host", "--security-opt=no-new-privileges", "--workdir=/app/program"]
    arguments += [f"--cap-drop={capability}" for capability in _DROPPED_CAPABILITIES]
    arguments += [f"--env={name}={value}" for name, value in {"PYTHONUNBUFFERED": "1", **variables}.items()]
    arguments += [f"--volume={_FOLDER}/{name}:/app/{name}:{'ro' if name in read_only else 'z'}" for name in mounts]
    # The worker also names each mount's source as a volume, which puts an empty folder at that path in the container.
    arguments += [f"--volume={_FOLDER}/{name}" for name in mounts]
    done = guest.run(f"{shlex.join([*arguments, IMAGE, *command.split()])} 2>&1", check=False)
    guest.get(f"{_FOLDER}/output", mounts["output"])
    return done.returncode, done.stdout.decode("ascii")  # Anything else may lose the rest of a log.
