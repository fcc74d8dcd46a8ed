"""Makes the checks in order. A check that fails stops only those that cannot be made without it."""

import json
import os
import shutil
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from asr_ingestion.interface import remove

from ..competition import Competition
from ..display import Display
from ..running.containers.engine import Engine
from ..running.containers.errors import EngineError, GpuError, NoSuchFolder
from ..running.containers.worker import Worker, WorkerSettings
from . import abilities, compute_worker, data_folder, disk, image, own_worker
from .findings import Findings
from .inside import survey
from .small_run import SmallRun

_OVERLAY_DRIVERS = ("overlay", "overlay2", "overlayfs")


def examine(competition: Competition, data: Path | None, own: Path | None, display: Display) -> Findings:
    """`data` is the worker's data folder, or None if the bundle holds the data. `own` is our own worker's folder."""
    examination = _Examination(competition, data and Path(os.path.abspath(data)), bool(own), display)
    if own:
        own_worker.check(own, examination.findings)
    folder = Path(mkdtemp(prefix="asr-challenge-doctor-")).resolve()
    try:
        examination.run(folder)
    finally:
        if not remove(folder):
            display.say(f"A container left files in {folder} that only root can delete.")
    return examination.findings


class _Examination:
    def __init__(self, competition: Competition, data: Path | None, is_own_worker: bool, display: Display) -> None:
        self.findings, self._is_own_worker = Findings(), is_own_worker
        self._image, self._options, self._display = competition.image, competition.options, display
        self._data, self._expected = data, data_folder.expected_by(competition)
        self._unchecked_data = data

    def run(self, folder: Path) -> None:
        self._look_for_data()
        try:
            if worker := self._worker(folder):
                self._try_containers(worker, folder)
        except EngineError as error:
            self.findings.problem("Docker", str(error))
            self.findings.note("Run", "The checks that need a container can be finished only once Docker works.")
        if self._unchecked_data:
            self._check_data_from_outside(self._unchecked_data)

    def _look_for_data(self) -> None:
        if not self._data:
            return
        with suppress(OSError):
            disk.check(str(self._data.parent), shutil.disk_usage(self._data.parent).free, self.findings)
        try:
            exists = stat.S_ISDIR(self._data.stat().st_mode)
        except PermissionError:  # A closed parent keeps this user out, and not the engine.
            return
        except OSError:
            exists = False
        if not exists:
            self._give_up_on_data(self._data)

    def _give_up_on_data(self, data: Path) -> None:
        data_folder.report_absence(data, self._expected, self.findings)
        self._unchecked_data = None

    def _worker(self, folder: Path) -> Worker | None:
        """None if there is no image."""
        engine = Engine()
        self._describe(engine)
        settings = None
        if not self._is_own_worker:
            settings = compute_worker.check(engine, self._options, self._data, self.findings)
        elif not engine.find_image(self._image):
            self._display.stage("Pulling the image")
            with suppress(EngineError):
                engine.pull(self._image)
        settings = settings or WorkerSettings.read({**os.environ, "USE_GPU": "false"})
        settings = replace(settings, use_gpu=settings.use_gpu or self._options.on_gpus)
        if not (found := engine.find_image(self._image)):
            self.findings.problem(
                "Image",
                f"There is no image {self._image} here. Run `docker pull {self._image}`, "
                "or build it with `asr-challenge image`.",
            )
            self.findings.note("Run", "The checks that need a container can be made only once the image is here.")
            return None
        image.check_description(self._image, found, self.findings, is_pulled_each_time=not self._is_own_worker)
        return Worker(engine, self._image, settings, folder / "containers", self._unchecked_data)

    def _describe(self, engine: Engine) -> None:
        name, storage = "Podman" if engine.is_podman else "Docker", engine.info["Driver"]
        self.findings.ok("Docker", f"{name} {engine.info['ServerVersion']} answers, and has {storage} storage.")
        if storage not in _OVERLAY_DRIVERS and self._options.traits.runs_code:
            self.findings.note(
                "Docker",
                "Without overlay storage, setup may not write in the folders that hold Python and its libraries, "
                "so many installs fail. Move Docker's data-root to ext4 or XFS, and use the driver overlay2.",
            )

    def _try_containers(self, worker: Worker, folder: Path) -> None:
        self._display.stage("Checking the image and the data folder")
        worker = self._first_container(worker)
        self._survey(worker, folder)
        self._display.stage("Running a small submission")
        run = SmallRun(worker, self._options, folder, self._display, self.findings)
        if not self._options.traits.runs_code:
            run.hand_over_text()
            run.score()
        elif self._ingest(run, on_gpus=self._options.on_gpus and worker.settings.use_gpu):
            run.score()

    def _first_container(self, worker: Worker) -> Worker:
        """Returns the worker without what the engine could not give it, so that the other checks can go on."""
        try:
            image.check_entry_point(worker, self.findings)
        except GpuError as error:
            if not worker.settings.use_gpu:
                raise
            advice = "" if self._options.on_gpus else " This competition needs no GPU, so you can remove USE_GPU."
            self.findings.problem("GPU", f"{error}{advice}")
            return self._first_container(replace(worker, settings=replace(worker.settings, use_gpu=False)))
        except NoSuchFolder:
            if not worker.data:
                raise
            self._give_up_on_data(worker.data)
            return self._first_container(replace(worker, data=None))
        return worker

    def _survey(self, worker: Worker, folder: Path) -> None:
        (folder / "survey").mkdir()
        expected = self._expected if worker.data else None
        (folder / "survey/expected.json").write_text(json.dumps(expected), encoding="utf-8")
        lines: list[str] = []
        status = worker.run(
            {"survey.py": Path(survey.__file__)},
            ["python3", "survey.py", "/app/input/expected.json"],
            {"/app/input": folder / "survey"},  # With this mount, the entry point chooses the scoring program's Python.
            lines.append,
        )
        printed = next((line for line in lines if line.startswith('{"packages"')), None)
        if not printed:
            cause = lines[-1] if lines else f"exit status {status}"
            self.findings.problem("Image", f"Its Python does not work ({cause}). {image.REBUILD}")
            return
        found: survey.Survey = json.loads(printed)
        image.check_packages(found["packages"], self.findings)
        disk.check("The containers' storage", found["free_bytes"], self.findings)
        if worker.data and found["data"]:
            data_folder.report(worker.data, self._expected, found["data"], worker.engine.uses_selinux, self.findings)
            self._unchecked_data = None

    def _ingest(self, run: SmallRun, on_gpus: bool) -> bool:
        """Whether there is something to score."""
        ingested = run.ingest(on_gpus)
        if not ingested:
            return False
        failure = ingested.record.get("failure")
        if on_gpus and failure and failure["stage"] == "gpu":
            self.findings.problem(
                "GPU",
                "A container finds no working GPU. Check nvidia-smi on this machine, and write the CDI file again "
                "with `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.",
            )
            return self._ingest(run, on_gpus=False)
        abilities.report(ingested, self._options, self.findings)
        return not failure

    def _check_data_from_outside(self, data: Path) -> None:
        found = survey.survey_data(data, self._expected)
        if found["closed"]:
            self.findings.note("Data", f"{data} was not checked: you may not read it, and no container could try.")
        else:
            data_folder.report(data, self._expected, found, False, self.findings)
