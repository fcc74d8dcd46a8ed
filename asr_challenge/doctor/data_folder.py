"""Puts into words what inside/survey.py found in the worker's data folder. No line names an utterance."""

import shlex
from pathlib import Path

from asr_scoring.interface.messages import first_few

from ..competition import Competition
from .findings import Findings
from .inside.survey import DataReport, Expected

_COPY_AGAIN = "Copy the folder again from where `publish` or `bundle` wrote it."


def expected_by(competition: Competition) -> Expected:
    kind = competition.options.traits
    folder = competition.data_folder
    return Expected(folder=folder, splits=competition.splits, audio=kind.runs_code, onsets=kind.streams)


def report_absence(data: Path, expected: Expected, findings: Findings) -> None:
    findings.problem(
        "Data",
        f"There is no folder {data}. Make it and copy dist/worker_data/{expected['folder']} into it, "
        "or name the worker's data folder with --worker-data.",
    )


def report(data: Path, expected: Expected, found: DataReport, selinux: bool, findings: Findings) -> None:
    folder = data / expected["folder"]
    problems = []
    if found["instead"] is not None:
        holds = f"It holds {first_few(found['instead'])}." if found["instead"] else "It is empty."
        problems.append(
            f"{data} has no folder {folder.name}. {holds} Copy dist/worker_data/{folder.name} into it. "
            "A link to another disk will not do, since a container cannot follow it."
        )
    if found["closed"]:
        advice = f"Run `sudo chmod a+x {shlex.quote(str(data))}` and `sudo chmod -R a+rX {shlex.quote(str(folder))}`"
        if selinux:
            advice += f", and for SELinux `sudo chcon -R -t container_file_t {shlex.quote(str(data.parent))}`"
        problems.append(
            f"A container's root cannot override permissions, and may not read {first_few(found['closed'])} "
            f"in {data}. {advice}."
        )
    if found["missing"]:
        problems.append(
            f"{folder} lacks {first_few(found['missing'])}. Build the bundle from this competition file, "
            "and copy its worker data again."
        )
    if found["changed"]:
        problems.append(f"{folder} has files that changed after bundling: {first_few(found['changed'])}. {_COPY_AGAIN}")
    for split, audio in found["audio"].items():
        counts = (audio["missing"], "missing"), (audio["cut_short"], "cut short")
        if damage := " and ".join(f"{count:,} {state}" for count, state in counts if count):
            problems.append(f"The audio of {split} is damaged: of {audio['files']:,} files, {damage}. {_COPY_AGAIN}")
    for problem in problems:
        findings.problem("Data", problem)
    if problems:
        return
    sizes = {split: f" ({audio['files']:,} audio files)" for split, audio in found["audio"].items()}
    splits = ", ".join(split + sizes.get(split, "") for split in expected["splits"])
    findings.ok("Data", f"{folder} has all of {splits}.")
    if not found["has_inventory"]:
        findings.note("Data", f"{folder} lacks the list of files that `bundle` wrote, so changes would go unnoticed.")
