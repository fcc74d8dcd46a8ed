"""Gives the wheel and the source archive the files of asr_challenge/files.txt, and no others.

`python hatch_build.py` writes that list anew, from the files that git tracks.
"""

import hashlib
import runpy
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
FILE_LIST = runpy.run_path(str(ROOT / "asr_challenge/file_list.py"))
SHIPPED = (
    *("asr_challenge", "ingestion_program", "scoring_program"),
    *("competition.yaml", "competitions", "starting_kit", "reference_data", "Dockerfile", "docker"),
)
DEMO = ("reference_data/", "starting_kit/transcripts/transcripts.txt")


class ListedFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for name, digest in FILE_LIST["listed"]().items() if version != "editable" else ():
            if problem := FILE_LIST["what_is_wrong"](ROOT / name, digest):
                raise ValueError(problem)
            is_wheel = self.target_name == "wheel"
            build_data["force_include"][str(ROOT / name)] = FILE_LIST["name_in_the_wheel"](name) if is_wheel else name


def list_from_git() -> str:
    lines = []
    for name in subprocess.check_output(["git", "ls-files", *SHIPPED], cwd=ROOT, text=True).splitlines():
        is_demo = name.startswith(DEMO) or name.endswith(".wav")
        lines.append(f"{name} {hashlib.sha256((ROOT / name).read_bytes()).hexdigest()}\n" if is_demo else f"{name}\n")
    return "".join(lines)


if __name__ == "__main__":
    FILE_LIST["LIST"].write_text(list_from_git(), encoding="utf-8")
