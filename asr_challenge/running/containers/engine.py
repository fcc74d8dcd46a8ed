"""The calls to a Docker engine, or to Podman's Docker socket. Each raises EngineError if the engine fails."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import docker
import docker.credentials
import docker.errors

from .errors import cannot_connect, explained

Description = dict[str, Any]  # As the engine's API gives it.
Say = Callable[[str], None]

# Docker's library reads the user's settings again if it is given none, so these name a registry that cannot exist.
_NO_CREDENTIALS = '{"auths": {"registry.invalid": {}}}'


class Engine:
    def __init__(self) -> None:
        try:
            self._client = docker.from_env()
        except docker.errors.DockerException as error:
            raise cannot_connect(error) from None
        self._api = self._client.api
        with explained():
            self.info: Description = self._api.info()

    @cached_property
    def is_podman(self) -> bool:
        with explained():
            return any("Podman" in part["Name"] for part in self._api.version().get("Components") or ())

    @property
    def uses_selinux(self) -> bool:
        return any("selinux" in option for option in self.info.get("SecurityOptions") or ())

    def find_image(self, name: str) -> Description | None:
        with explained(), suppress(docker.errors.NotFound):
            return self._client.images.get(name).attrs
        return None

    def pull(self, name: str) -> None:
        with explained():
            self._client.images.pull(name)

    def build(self, context: Path, say: Say, **options: Any) -> Iterator[Description]:
        """The build's events. A public base needs no credentials, so a helper that cannot give any is passed over."""
        with explained():
            try:
                with warnings.catch_warnings(action="ignore"):
                    events = self._api.build(str(context), decode=True, **options)
            except (docker.errors.DockerException, docker.credentials.StoreError) as error:
                if "docker-credential-" not in str(error):
                    raise
                say(
                    "The credential helper that ~/.docker/config.json names is missing or does not work, so the build "
                    "goes on without logging in. If the base image is private, pull it first."
                )
                self._forget_credentials()
                events = self._api.build(str(context), decode=True, **options)
            yield from events

    def _forget_credentials(self) -> None:
        with TemporaryDirectory() as folder:
            settings = Path(folder, "config.json")
            settings.write_text(_NO_CREDENTIALS, encoding="utf-8")
            self._api.reload_config(str(settings))

    def run(self, image: str, host: dict[str, Any], say: Say, **options: Any) -> int:
        """Returns the container's exit status. The caller finds it by its labels, and removes it."""
        with explained():
            config = self._api.create_host_config(**host)
            container = self._api.create_container(image, host_config=config, use_config_proxy=False, **options)["Id"]
            self._api.start(container)
            for line in _lines(self._api.logs(container, stream=True, follow=True)):
                say(line)
            return int(self._api.wait(container)["StatusCode"])

    def labelled(self, label: str, value: str) -> list[Description]:
        """Running or not."""
        with explained():
            return list(self._api.containers(all=True, filters={"label": f"{label}={value}"}))

    def running(self) -> list[Description]:
        with explained():
            return list(self._api.containers())

    def inspect(self, container: str) -> Description | None:
        with explained(), suppress(docker.errors.NotFound):
            return dict(self._api.inspect_container(container))
        return None

    def stop(self, container: str, timeout_s: int) -> None:
        """With SIGTERM, and with SIGKILL once the time has passed."""
        with explained(), suppress(docker.errors.NotFound):
            self._api.stop(container, timeout=timeout_s)

    def kill(self, container: str) -> None:
        with explained():
            self._api.kill(container)

    def remove(self, container: str) -> None:
        with explained():
            try:
                self._api.remove_container(container, v=True, force=True)
            except docker.errors.APIError as error:
                if error.status_code not in (404, 409):  # It is gone, or someone else is removing it.
                    raise


def _lines(pieces: Iterable[bytes]) -> Iterator[str]:
    pending = b""
    for piece in pieces:
        *whole, pending = (pending + piece).split(b"\n")
        yield from (line.decode(errors="replace") for line in whole)
    if pending:
        yield pending.decode(errors="replace")
