"""`asr-challenge image`: builds the image in which workers run both programs."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from asr_scoring.interface import InputError, __version__

from ... import assets
from .engine import Engine, Say

VERSION_LABEL = "asr-challenge.version"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def build_image(name: str, base: str | None, say: Say) -> None:
    """The context is a folder of its own, so that no data is ever sent to the engine."""
    engine = Engine()
    with TemporaryDirectory() as context:
        shutil.copy(assets.ROOT / "Dockerfile", context)
        shutil.copytree(assets.ROOT / "docker", Path(context, "docker"))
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
