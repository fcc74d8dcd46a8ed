"""Builds the workers' image and runs the two programs in it, as Codabench's compute worker does."""

import json
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import docker
import docker.errors
import docker.types
import yaml

from asr_ingestion.interface import Job, remove, survey, unpack
from asr_scoring.interface import InputError, Metrics

from .. import assets
from ..data.dataset import Split
from ..display import Display
from ..programs import Program, job_json, program_files
from ..results import known_references
from ..results.run_folder import read_metrics
from .work_folder import Work

# Docker's default set, all of which a submission loses in any case.
DROPPED = [
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
    "NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
]  # fmt: skip


@contextmanager
def _plainly() -> Iterator[None]:
    try:
        yield
    except docker.errors.APIError as error:
        raise InputError(f"The Docker engine refused: {error.explanation}") from None


class Engine:
    def __init__(self, image: str) -> None:
        self._image = image
        try:
            self._client = docker.from_env()
        except docker.errors.DockerException:
            raise InputError(
                "No Docker engine answers. Start one, check that you may use its socket, or set DOCKER_HOST. "
                "`asr-challenge run` without --docker needs none."
            ) from None

    @classmethod
    def with_image(cls, image: str) -> "Engine":
        engine = cls(image)
        with _plainly():
            try:
                engine._client.images.get(image)
            except docker.errors.ImageNotFound:
                raise InputError(f"There is no image {image} here. Pull it, or run `asr-challenge image`.") from None
        return engine

    def build(self, base: str | None, display: Display) -> None:
        """The context is a folder of its own, so that no data is ever sent to the engine."""
        with TemporaryDirectory() as context, _plainly():
            shutil.copy(assets.ROOT / "Dockerfile", context)
            shutil.copytree(assets.ROOT / "docker", Path(context, "docker"))
            arguments = {"BASE_IMAGE": base} if base else {}
            for event in self._client.api.build(context, tag=self._image, buildargs=arguments, rm=True, decode=True):
                if "error" in event:
                    raise InputError(f"The image was not built: {event['error']}")
                if line := event.get("stream", "").rstrip():
                    display.say(line)

    def ingest(self, job: Job, submission: Path, splits: list[Split], work: Work, display: Display) -> None:
        copy = work.folder / "ingested_program"
        work.fingerprint.unlink(missing_ok=True)
        remove(copy)
        unpack(submission, copy, {work.out, splits[0].folder.resolve(), *known_references.find()})
        (work.input_data / "settings.json").write_bytes(job_json(job))
        mounts = {copy: "/app/ingested_program", work.input_data: "/app/input_data"}
        for line in self._run(
            "ingestion", work, mounts, work.res, gpus=job.device == "gpu" and bool(survey(with_gpus=True).gpus)
        ):
            try:
                display.follow(json.loads(line))
            except (ValueError, TypeError):
                display.say(line)

    def score(self, work: Work, out: Path) -> Metrics:
        output = work.folder / "output"
        lines = list(self._run("scoring", work, {work.folder / "input": "/app/input"}, output, gpus=False))
        if not (output / "metrics.json").exists():
            raise InputError(
                "\n".join([f"Scoring cannot run in {self._image}. Is it built by `asr-challenge image`?", *lines])
            )
        for path in output.iterdir():
            shutil.copyfile(path, out / path.name)
        return read_metrics(out)

    def _run(self, program: Program, work: Work, mounts: Mapping[Path, str], output: Path, gpus: bool) -> Iterator[str]:
        folder, data = work.folder / f"{program}_program", work.folder / "data"
        for name, source in program_files(program).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        remove(output)
        output.mkdir()
        data.mkdir(exist_ok=True)
        # Without DAC_OVERRIDE, root in the container is a stranger to our files. The work folder keeps others out.
        for path in work.folder.rglob("*"):
            if not path.is_symlink():
                with suppress(PermissionError):
                    path.chmod(0o777 if path == output else 0o755)
        read_only = {**mounts, folder: "/app/program", data: "/app/data"}
        with _plainly():
            container = self._client.containers.create(
                self._image,
                shlex.split(yaml.safe_load((folder / "metadata.yaml").read_bytes())["command"]),
                working_dir="/app/program",
                mounts=[
                    *(
                        docker.types.Mount(target, str(path), "bind", read_only=True)
                        for path, target in read_only.items()
                    ),
                    docker.types.Mount("/app/output", str(output), "bind"),
                ],
                cap_drop=DROPPED,
                security_opt=["no-new-privileges"],
                device_requests=[docker.types.DeviceRequest(count=-1, capabilities=[["gpu"]])] if gpus else [],
            )
            try:
                container.start()
                pending = b""
                for data_read in container.logs(stream=True, follow=True):
                    *lines, pending = (pending + data_read).split(b"\n")
                    yield from (line.decode(errors="replace") for line in lines)
                container.wait()
            finally:
                container.remove(force=True)
