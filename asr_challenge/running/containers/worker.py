"""Starts containers as Codabench's compute worker does, and leaves neither a container nor a file of root's behind.

<folder>/<run>/program    /app/program
<folder>/<run>/output     /app/output; its files are copied out once the container has ended
<folder>/<run>/empty      /app/shared
<folder>/<run>/data       /app/data, unless the whole data folder is mounted there

Each run has a new name, so what could not be removed after one is never in the way of the next.
"""

import shlex
import shutil
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import yaml

from asr_ingestion.interface import remove

from ...programs import Program, program_files
from .engine import Description, Engine, Say
from .errors import EngineError
from .mounts import Mount, copy_files, host_settings, is_in_our_hands, make_readable

# Docker's whole default set.
_DROPPED_CAPABILITIES = [
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
    "NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
]  # fmt: skip
_FOLDER_LABEL = "asr-challenge.folder"
_TIDIES_UP_LABEL = "asr-challenge.tidies-up"  # On a container that removes its temporary files when it gets SIGTERM.
_CHOWN_LABEL = "asr-challenge.chown"
_STOP_TIMEOUT_S = 20


@dataclass(frozen=True)
class WorkerSettings:
    """Those of a compute worker's settings that change its containers."""

    use_gpu: bool
    gpu_device: str
    network_disabled: bool
    http_proxy: str
    https_proxy: str

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> "WorkerSettings":
        return cls(
            use_gpu=variables.get("USE_GPU", "").lower() == "true",
            gpu_device=variables.get("GPU_DEVICE", "nvidia.com/gpu=all"),
            network_disabled=variables.get("COMPETITION_CONTAINER_NETWORK_DISABLED", "").lower() == "true",
            http_proxy=variables.get("COMPETITION_CONTAINER_HTTP_PROXY", ""),
            https_proxy=variables.get("COMPETITION_CONTAINER_HTTPS_PROXY", ""),
        )


@dataclass(frozen=True)
class Worker:
    """The folders given to its methods must be our own copies, since their modes and labels are changed."""

    engine: Engine
    image: str
    settings: WorkerSettings
    folder: Path  # The caller has it to itself, within a folder that other users cannot enter.
    data: Path | None = None  # The user's own, which is mounted read-only and just as it is.
    data_parts: Sequence[str] = ()  # If there are any, only these paths within it are mounted.
    limits: Mapping[str, Any] = field(default_factory=dict)  # As Docker's library names them.

    def ingest(self, submission: Path, input_data: Path, results: Path, say: Say) -> int:
        mounts = {"/app/ingested_program": submission, "/app/input_data": input_data}
        return self.run(program_files("ingestion"), _command("ingestion"), mounts, say, results, tidies_up=True)

    def score(self, inputs: Path, results: Path, say: Say) -> int:
        mounts = {"/app/shared": None, "/app/input": inputs}
        return self.run(program_files("scoring"), _command("scoring"), mounts, say, results)

    def run(
        self,
        program: Mapping[str, Path],
        command: list[str],
        mounts: Mapping[str, Path | None],
        say: Say,
        results: Path | None = None,
        tidies_up: bool = False,
    ) -> int:
        """Returns the exit status. A mount of None is an empty folder."""
        self.clear_up()  # After a command that was killed, or whose engine died.
        self.folder.mkdir(exist_ok=True)
        own = Path(mkdtemp(dir=self.folder))
        labels = {_FOLDER_LABEL: str(self.folder)}
        if tidies_up:
            labels[_TIDIES_UP_LABEL] = "true"
        try:
            status = self.engine.run(
                self.image,
                self._host_settings(self._lay_out(own, program, mounts)),
                say,
                command=command,
                working_dir="/app/program",
                environment={
                    "PYTHONUNBUFFERED": "1",
                    "http_proxy": self.settings.http_proxy,
                    "https_proxy": self.settings.https_proxy,
                },
                network_disabled=self.settings.network_disabled,
                labels=labels,
            )
            self._take_back()
            if results:
                copy_files(own / "output", results)
        except BaseException:
            with suppress(EngineError):  # The first error is the one to show.
                self.clear_up()
            raise
        self.clear_up()
        return status

    def _lay_out(self, own: Path, program: Mapping[str, Path], mounts: Mapping[str, Path | None]) -> list[Mount]:
        for name in "program", "output", "empty", "data":
            (own / name).mkdir()
        for name, source in program.items():
            (own / "program" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, own / "program" / name)
        parts = {part: self.data / part for part in self.data_parts} if self.data else {}
        for part, source in parts.items():  # The engine could not make a mount point in a folder that is read-only.
            (own / "data" / part).parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                (own / "data" / part).mkdir()
            else:
                (own / "data" / part).touch()
        whole = None if parts else self.data
        for folder in own, *filter(None, mounts.values()):
            make_readable(folder)
        (own / "output").chmod(0o777)
        # A worker relabels only the first two. The rest it finds labelled already, which our copies are not.
        relabel = self.engine.uses_selinux
        return [
            Mount(own / "program", "/app/program", "z"),
            Mount(own / "output", "/app/output", "z"),
            Mount(whole or own / "data", "/app/data", "ro,z" if relabel and not whole else "ro"),
            *(Mount(source, f"/app/data/{part}", "ro") for part, source in parts.items()),
            *(Mount(path or own / "empty", target, "z" if relabel else "rw") for target, path in mounts.items()),
        ]

    def _host_settings(self, mounts: list[Mount]) -> dict[str, Any]:
        """Like a worker's, they leave /dev/shm at the engine's default size, which is 64 MB."""
        settings: dict[str, Any] = {
            **host_settings(mounts),
            **self.limits,
            "cap_drop": _DROPPED_CAPABILITIES,
            "userns_mode": "host",
            "security_opt": ["label=disable" if self.engine.is_podman else "no-new-privileges"],
        }
        if self.settings.use_gpu:
            settings["device_requests"] = [{"Driver": "cdi", "DeviceIDs": [self.settings.gpu_device]}]
        return settings

    def kill(self) -> None:
        """From another thread. `run` then returns the status of a process that was killed."""
        for container in self._containers():
            if container["State"] == "running" and _CHOWN_LABEL not in container["Labels"]:
                self.engine.kill(container["Id"])

    def clear_up(self) -> None:
        try:
            for container in self._containers():
                if container["State"] == "running" and _TIDIES_UP_LABEL in container["Labels"]:
                    self.engine.stop(container["Id"], _STOP_TIMEOUT_S)
        finally:  # A second Ctrl-C ends that wait, and not the clearing up.
            with _uninterrupted():
                try:
                    self._remove_containers()
                    self._take_back()
                finally:
                    remove(self.folder)

    def _containers(self) -> list[Description]:
        return self.engine.labelled(_FOLDER_LABEL, str(self.folder))

    def _remove_containers(self) -> None:
        for container in self._containers():
            self.engine.remove(container["Id"])

    def _take_back(self) -> None:
        """Only root can give away root's files, so a container does it. It runs nothing but the image's chown."""
        if not self.folder.exists() or is_in_our_hands(self.folder):
            return
        host = {
            **host_settings([Mount(self.folder, "/left", "z")]),
            "cap_drop": ["ALL"],
            "cap_add": ["CHOWN", "DAC_OVERRIDE"],
            "userns_mode": "host",
            "security_opt": ["no-new-privileges"],
            "network_mode": "none",
        }
        # The folder names its owner as the container sees it, which under a rootless engine is not our own number.
        command = ["--recursive", "--no-dereference", "--reference=/left", "/left"]
        labels = {_FOLDER_LABEL: str(self.folder), _CHOWN_LABEL: "true"}
        try:
            self.engine.run(self.image, host, _ignore, entrypoint=["chown"], command=command, user="0", labels=labels)
        finally:
            self._remove_containers()


def _command(program: Program) -> list[str]:
    return shlex.split(yaml.safe_load(program_files(program)["metadata.yaml"].read_bytes())["command"])


def _ignore(line: str) -> None:
    pass


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect when the block has ended."""
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt
