"""`asr-challenge image`: builds the image in which workers run both programs."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import __version__

from ... import assets
from .engine import Engine, Say

VERSION_LABEL = "asr-challenge.version"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def context_files() -> dict[str, Path]:
    """All that the engine is sent."""
    in_docker = {f"docker/{name}": path for name, path in assets.own_files("docker/").items()}
    return {"Dockerfile": assets.ROOT / "Dockerfile", **in_docker}


def build_image(name: str, base: str | None, say: Say) -> None:
    """The context is a folder of its own, so that no data is ever sent to the engine."""
    engine = Engine()
    with TemporaryDirectory() as context:
        Path(context, "docker").mkdir()
        for file_name, path in context_files().items():
            shutil.copy(path, Path(context, file_name))
        for event in engine.build(
            Path(context),
            say,
            tag=name,
            buildargs={"BASE_IMAGE": base} if base else {},
            labels={VERSION_LABEL: __version__},
            rm=True,
            forcerm=True,
        ):
            if "error" in event:
                raise InputError(f"The image was not built: {event['error']}")
            for line in _TERMINAL_CODE.sub("", event.get("stream", "")).splitlines():
                if line.strip():
                    say(line.rstrip())
