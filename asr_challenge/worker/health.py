"""Whether this worker may take a run. A fault of ours must not become a participant's result."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from asr_ingestion.interface import remove

from ..codabench.record.notes import Plan
from ..competition import Competition
from ..display import Display
from ..doctor import data_folder, disk, own_worker
from ..doctor.findings import Findings
from ..doctor.inside.survey import survey_data
from ..doctor.small_run import SmallRun
from ..running.containers.engine import Engine
from ..running.containers.errors import EngineError
from ..running.containers.worker import Worker, WorkerSettings


def problem_of(plan: Plan, competition: Competition, data: Path, work: Path, thorough: bool) -> str:
    """Empty if there is none. After a fault, a `thorough` look also reads the data and runs a small submission."""
    findings = Findings()
    own_worker.check_against(plan, data, findings)
    try:
        engine = Engine()
        if not engine.find_image(plan.image):
            engine.pull(plan.image)
        # A worker that was killed may have left a container running, and its files on the disk.
        worker = Worker(engine, plan.image, WorkerSettings.read(os.environ), work / "containers")
        worker.clear_up()
        for path in work.glob("*/scratch"):
            remove(path)
        for place in filter(os.path.exists, (work, engine.info.get("DockerRootDir", "/"))):
            disk.check(str(place), shutil.disk_usage(place).free, findings)
        if thorough and not findings.problems:
            expected = data_folder.expected_by(competition)
            data_folder.report(data, expected, survey_data(data, expected), engine.uses_selinux, findings)
            _try_a_small_run(worker, competition, work / "trial", findings)
    except EngineError as error:
        return str(error)
    return " ".join(finding.text for finding in findings.problems)


def _try_a_small_run(worker: Worker, competition: Competition, folder: Path, findings: Findings) -> None:
    options = competition.options
    remove(folder)
    folder.mkdir()
    worker = replace(worker, settings=replace(worker.settings, use_gpu=options.on_gpus))
    run = SmallRun(worker, options, folder, Display(), findings)
    if not options.traits.runs_code:
        run.hand_over_text()
    elif (ingested := run.ingest(options.on_gpus)) and ingested.record.get("confined") is False:
        findings.problem("Kernel", "Submissions cannot be confined here. `asr-challenge doctor` says why.")
    run.score()
