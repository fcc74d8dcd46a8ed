"""A virtual machine under software emulation, with no network device, that runs shell scripts for the tests."""

import io
import json
import shlex
import shutil
import socket
import subprocess
import tarfile
from base64 import b64decode, b64encode
from contextlib import contextmanager
from pathlib import Path

from asr_challenge import assets

GATEWAY = "172.17.0.1"  # The machine's address, as its containers see it.
CHECKOUT = "/opt/checkout"
_CHECKOUT_PARTS = (
    *("asr_challenge", "ingestion_program", "scoring_program", "competition.yaml", "competitions"),
    *("reference_data", "starting_kit", "Dockerfile", "docker", "tests/workers/guest"),
    *("tests/stand_in_codabench", "tests/worker.py"),
)
_LONGEST_BOOT_S = 300
_LONGEST_SCRIPT_S = 1800
# With random addresses the emulator would translate each program anew whenever it starts.
_KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off norandmaps"
# One instruction is one nanosecond, so the machine's clock shows neither the emulator's pace nor the host's load.
_STEADY_CLOCK = ("-icount", "shift=0")


class Machine:
    def __init__(self, port, console):
        self._port, self._console = port, console
        self._receive()

    def run(self, script, stdin=b"", check=True):
        """Runs it as root. The result's `text` is all that it printed."""
        self._send({"script": script, "stdin": b64encode(stdin).decode()})
        reply = self._receive()
        done = subprocess.CompletedProcess(script, reply["status"], *map(b64decode, (reply["stdout"], reply["stderr"])))
        done.text = (done.stdout + done.stderr).decode(errors="replace")
        assert not (check and done.returncode), f"{script}\n{done.text}\n{self._console_tail()}"
        return done

    def run_as_user(self, script, check=True):
        """As a user whose only privilege is to be in the docker group."""
        return self.run(f"runuser --user organizer -- sh -ec {shlex.quote(f'cd; {script}')}", check=check)

    def put(self, folder, paths):
        """Replaces the machine's folder with one that holds these files and folders, under the given names."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for name, path in paths.items():
                tar.add(path, name, filter=lambda entry: None if "__pycache__" in entry.name else entry)
        self.run(f"rm -rf {folder}; mkdir -p {folder}; tar -xm --no-same-owner -C {folder}", archive.getvalue())

    def get(self, folder, target):
        """Replaces `target` with a copy of the machine's folder."""
        shutil.rmtree(target, ignore_errors=True)
        with tarfile.open(fileobj=io.BytesIO(self.run(f"tar -c -C {folder} .").stdout)) as tar:
            tar.extractall(target, filter="data")

    def switch_off(self):
        self._send(None)

    def _send(self, message):
        self._port.write(json.dumps(message).encode() + b"\n")
        self._port.flush()

    def _receive(self):
        line = self._port.readline()
        assert line, f"The virtual machine has stopped.\n{self._console_tail()}"
        return json.loads(line)

    def _console_tail(self):
        return self._console.read_text(errors="replace")[-4000:]


@contextmanager
def boot(folder: Path, console: Path, keep_changes=False):
    """Boots a folder from disks.py, with Docker running and this checkout as the `asr-challenge` command."""
    ours, theirs = socket.socketpair()
    ours.settimeout(_LONGEST_BOOT_S)
    disk = f"file={folder / 'disk'},format=raw,if=none,id=disk,cache=unsafe,snapshot={'off' if keep_changes else 'on'}"
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-smp", "1", "-m", "3072"),
        *(() if keep_changes else _STEADY_CLOCK),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", folder / "kernel", "-initrd", folder / "initrd", "-append", _KERNEL_OPTIONS),
        *("-chardev", f"socket,id=agent,fd={theirs.fileno()}"),
        # As the first virtio device, its port is /dev/vport0p1, where init.sh looks for it.
        *("-device", "virtio-serial", "-device", "virtserialport,chardev=agent"),
        *("-drive", disk, "-device", "virtio-blk-pci,drive=disk"),
    ]
    with theirs, console.open("w") as log:
        emulator = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=[theirs.fileno()]
        )
    try:
        with ours, ours.makefile("rwb") as port:
            machine = Machine(port, console)
            ours.settimeout(_LONGEST_SCRIPT_S)
            machine.put(CHECKOUT, {name: assets.ROOT / name for name in _CHECKOUT_PARTS})
            machine.run(f"chown -R organizer {CHECKOUT}")  # So that Python keeps what it compiles.
            machine.run(f"sh {CHECKOUT}/tests/workers/guest/start.sh {GATEWAY}")
            yield machine
            if keep_changes:
                machine.run("kill $(cat /run/docker.pid); while [ -e /run/docker.pid ]; do sleep 0.5; done")
                machine.switch_off()
                emulator.wait(_LONGEST_SCRIPT_S)
    finally:
        emulator.kill()
        emulator.wait()
