"""Whether the image is one that this version of `asr-challenge image` builds."""

import re
from collections.abc import Mapping

from asr_scoring.interface.messages import first_few
from asr_scoring.interface.settings import __version__

from .. import assets
from ..running.containers.engine import Description
from ..running.containers.image import VERSION_LABEL
from ..running.containers.worker import Worker
from .findings import Findings

REBUILD = "Build it with `asr-challenge image`, and push it."
_REFUSAL = "may not run its own command"


def check_description(name: str, image: Description, findings: Findings, is_pulled_each_time: bool = True) -> None:
    version = (image["Config"].get("Labels") or {}).get(VERSION_LABEL)
    if version == __version__:
        findings.ok("Image", f"{name} was built by asr-challenge {version}.")
    elif version:
        findings.problem("Image", f"{name} was built by asr-challenge {version}, and this is {__version__}. {REBUILD}")
    else:
        findings.problem("Image", f"{name} was not built by asr-challenge {__version__}. {REBUILD}")
    if (image["Config"].get("User") or "root").partition(":")[0] not in ("root", "0"):
        findings.problem(
            "Image", f"{name} does not run as root, so it cannot write a worker's output. Use a base that has no USER."
        )
    if is_pulled_each_time and (not image.get("RepoDigests") or "/" not in name):
        findings.note(
            "Image",
            f"{name} seems to be on this machine only. A worker pulls the image before each run, and fails if it "
            "cannot. Push it to a registry, under the name that docker_image gives.",
        )


def check_packages(installed: Mapping[str, str], findings: Findings) -> None:
    """`installed` has the versions that the scoring program's Python finds."""
    requirements = (assets.ROOT / "docker/requirements.txt").read_text(encoding="utf-8")
    pins = re.findall(r"^([\w.-]+)==(\S+)", requirements, re.MULTILINE)
    versions = {_standard(name): version for name, version in installed.items()}
    if wrong := [name for name, version in pins if versions.get(_standard(name)) != version]:
        findings.problem(
            "Image", f"The scoring program's packages are missing or of other versions: {first_few(wrong)}. {REBUILD}"
        )


def check_entry_point(worker: Worker, findings: Findings) -> None:
    """Starts the container in which Codabench 1.25 would run a submission's own command."""
    said: list[str] = []
    if worker.run({}, ["true"], {}, said.append) and _REFUSAL in "".join(said):
        findings.ok("Image", "Its entry point refuses a submission's own command.")
    else:
        findings.problem(
            "Image", f"Its entry point does not refuse a submission's own command, which could read the data. {REBUILD}"
        )


def _standard(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()
