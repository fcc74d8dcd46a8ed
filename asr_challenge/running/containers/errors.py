"""Turns each way in which a Docker engine fails into a message that says what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import docker.errors
import requests
import urllib3

from asr_scoring.interface.messages import InputError


class EngineError(InputError):
    """The engine, and not a program in a container, has failed."""


class GpuError(EngineError):
    """The engine cannot give a container the GPUs. It may still start one without them."""


class NoSuchFolder(EngineError):
    """A folder that was to be mounted is not on the engine's machine."""


_ENGINE_STOPPED = (
    "The Docker engine stopped answering. `systemctl status docker` says why. "
    "Start it again, and repeat this command, which also clears up after this attempt."
)
_CDI_IS_OFF = (
    "This Docker engine does not support CDI, through which Codabench asks for GPUs. Install Docker 28.2 or later. "
    'From Docker 25 on, you can instead add "features": {"cdi": true} to /etc/docker/daemon.json and restart it.'
)
_NO_CDI_DEVICE = (
    "The Docker engine cannot give a container the GPU through CDI, as Codabench asks it to ({cause}). "
    "Install the NVIDIA Container Toolkit, and run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, "
    "again after each update of the driver."
)


def cannot_connect(error: Exception) -> EngineError:
    if "Permission denied" in str(error):
        return EngineError(
            "You may not use the Docker engine's socket. Run `sudo usermod -aG docker $USER`, and log in again."
        )
    return EngineError(
        "No Docker engine answers. Install Docker and start it (`sudo systemctl start docker`), "
        "or set DOCKER_HOST to the address of one that is running."
    )


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except docker.errors.APIError as error:
        raise refusal(str(error.explanation)) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError, docker.errors.StreamParseError):
        raise EngineError(_ENGINE_STOPPED) from None
    except docker.errors.DockerException as error:
        raise EngineError(f"Docker cannot be used: {error}. Check that `docker info` works.") from None


def refusal(explanation: str) -> EngineError:
    cause = " ".join(explanation.split()).rstrip(".")
    if "could not select device driver" in cause:
        return GpuError(_CDI_IS_OFF)
    # A CDI file that an update of the driver has outdated shows as a missing library or device.
    if re.search(r"\bCDI\b|libnvidia|libcuda|/dev/nvidia|nvidia-(ctk|cdi-hook)", cause):
        return GpuError(_NO_CDI_DEVICE.format(cause=cause))
    if re.search(r"bind source path does not exist|statfs .*no such file", cause):
        return NoSuchFolder(f"The Docker engine cannot find a folder ({cause}). Use an engine on this computer.")
    if "no space left" in cause.lower():
        return EngineError(f"Docker's disk is full ({cause}). `docker system df` shows what can be removed.")
    if re.search(r"mounts denied|creating mount source path", cause, re.IGNORECASE):
        return EngineError(
            f"The Docker engine cannot reach a folder ({cause}). Work on a local disk that the engine may share."
        )
    return EngineError(f"The Docker engine refused: {cause}. `journalctl -u docker` may say more.")
