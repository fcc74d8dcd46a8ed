"""`asr-challenge bundle`. Everything in the zip is public, so private data never enters it.

<out>/<competition>.zip                 upload this
<out>/worker_data/<folder>/input        private audio, for ingestion
<out>/worker_data/<folder>/reference    private references, for scoring
<out>/<competition>_public_data.zip     `transcripts` on private data: the test list and audio for participants
"""

import copy
import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from asr_scoring.interface import ScoringJob, write_table

from .. import assets
from ..competition import Competition, read_competition
from ..data import dataset
from ..data.design import check_design
from ..display import Display
from ..problems import Problems
from ..programs import contents, ingestion_job, is_clutter, job_json, program_files
from ..results import known_references, output_folder
from . import archives, schema
from .archives import Members, write_zip
from .folder_names import check_folder_names
from .pages import collect_pages

_MARKER = "written-by-asr-challenge"
_MAX_WARNINGS = 20


def build_bundle(name: str, data: Path, public: bool, out: Path, display: Display) -> list[str]:
    """Returns what to tell the organizer. Nothing in `out` changes until all of it has been made."""
    problems = Problems()
    competition = read_competition(name, problems)
    document = schema.check(competition, problems)
    pages = collect_pages(competition, document, problems)
    kind = competition.options.traits
    needs = dataset.Needs(competition.options.scoring, audio=True, onsets=kind.streams)
    splits = dataset.read(data, competition.splits, needs, problems, display.track)
    known_references.note_references(data / "manifest")
    _check_references(splits, problems)
    check_design(splits, problems, display.track)
    is_demo = data.is_dir() and data.samefile(assets.DEMO_DATA)
    folder = None if public or is_demo else competition.data_folder
    worker_data = out / "worker_data" / (folder or "")
    check_folder_names(competition, folder, problems)
    zips = [out / f"{competition.name}.zip"]
    if folder and not kind.runs_code:
        zips.append(out / f"{competition.name}_public_data.zip")
    for path in _not_ours(zips, worker_data if folder else None):
        problems.add(
            f"{path} is, or holds, something that asr-challenge did not write. Move it, or choose another --out."
        )
    problems.refuse()
    assert document
    with output_folder.locked(out), output_folder.staging(out) as scratch:
        bundle = _Bundle(competition, document, {split.name: split for split in splits}, scratch, folder)
        bundle.write_data(display)
        display.stage("Packing")
        zipped = bundle.pack(pages, is_demo)
        handout = None
        if folder and not kind.runs_code:
            handout = write_zip(scratch / "handout", bundle.handout(competition.splits))
        for path in zips:
            output_folder.require_movable(path)
        if folder:
            bundle.gather_worker_data()
            bundle.install(worker_data)  # Before the zips, since only trying shows whether a folder can be moved.
        lines = [f"Upload to Codabench: {zipped.replace(zips[0])}"]
        known_references.note_references(worker_data if folder else zips[0])
        if folder:
            if handout:
                handout = handout.replace(zips[1])
                lines.append(f"Add as the phase's public data, once participants may have the audio: {handout}")
            lines.append(f"Copy this folder into each worker's data folder, and keep it private: {worker_data}")
        elif is_demo:
            lines.append("This is the demo, on synthetic speech. For a real competition, give your own --data.")
        else:
            lines.append("The zip holds the audio and the references, and anyone can download it from Codabench.")
    return lines + [f"Note: {warning}" for warning in problems.warnings + _reminders(competition, document)]


def _not_ours(zips: list[Path], worker_data: Path | None) -> list[Path]:
    """What would be replaced, and cannot be shown to be our own work."""
    found = [path for path in zips if path.exists() and not archives.is_ours(path)]
    if worker_data and (present := _inventory(worker_data)):
        try:
            written = json.loads((worker_data / _MARKER).read_bytes())["files"]
        except (OSError, ValueError, KeyError, TypeError):
            written = {}
        if any(written.get(name) != mark for name, mark in present.items()):
            found.append(worker_data)
    return found


def _inventory(worker_data: Path) -> dict[str, str]:
    """Each file's digest. For audio, of which there may be many gigabytes, its size."""
    files = [
        path for path in worker_data.rglob("*") if path.is_file() and path.name != _MARKER and not is_clutter(path)
    ]
    return {
        path.relative_to(worker_data).as_posix(): (
            f"{path.stat().st_size} bytes" if path.suffix == ".wav" else output_folder.digest(path)
        )
        for path in sorted(files, key=lambda path: path.parts)  # Windows would sort paths without regard to case.
    }


def _check_references(splits: list[dataset.Split], problems: Problems) -> None:
    for split in splits:
        for number, utterance in enumerate(split.wordless):
            where = split.manifest.where(utterance)
            if not (utterance.text or "").strip() and not utterance.normalized:
                problems.add(f"{where}: the reference is empty.", f"empty references in {split.name}")
            elif number < _MAX_WARNINGS:
                problems.warnings.append(
                    f"{where}: both references are empty once normalized, so any word is an error."
                )
        if len(split.wordless) > _MAX_WARNINGS:
            problems.warnings.append(f"{split.name} has {len(split.wordless):,} rows with empty references in all.")


def _reminders(competition: Competition, document: schema.Document) -> list[str]:
    *earlier, last = competition.phase_splits
    options, reminders = competition.options, []
    if not document.queue:
        reminders.append("no `queue` is set. The public queue has no worker data, and stops runs after 20 minutes.")
    if "/" not in document.docker_image:
        reminders.append(f"docker_image {document.docker_image} names no registry, so workers cannot pull it.")
    if any(last[-1] in each for each in earlier):
        reminders.append(f"{last[-1]} decides the ranking, but an earlier phase already shows its scores.")
    if options.traits.streams and all(map(options.rules.exempts, last)):
        reminders.append(
            "the first-word rules cover none of the last phase's splits, so a guessed first word can win. "
            "See rules.exempt_splits."
        )
    return reminders


@dataclass
class _Bundle:
    competition: Competition
    document: schema.Document
    splits: dict[str, dataset.Split]
    scratch: Path
    data_folder: str | None
    _inputs: dict[str, str] = field(default_factory=dict)
    _references: dict[str, str] = field(default_factory=dict)

    def write_data(self, display: Display) -> None:
        for name, split in self.splits.items():
            self._inputs[name] = dataset.write_input(split, self.scratch / "input", display.track, copy=True)
            self._references[name] = dataset.write_references(
                split, self.competition.options.scoring, self.scratch / "reference"
            )

    def pack(self, pages: dict[str, tuple[str, bytes]], is_demo: bool) -> Path:
        inner: dict[str, Members] = {}
        written = copy.deepcopy(self.competition.document)
        for number, phase in enumerate(self.document.phases):
            inner |= self._phase_zips(number, phase, is_demo)
            dates = {
                key: f"{moment:%Y-%m-%d %H:%M:%S}"
                for key, moment in (("start", phase.start), ("end", phase.end))
                if moment
            }
            written["phases"][number] |= dates
            if self.data_folder:
                written["phases"][number].pop("public_data", None)
        board = written["leaderboards"][0]
        given = {column["key"]: column for column in board["columns"]}
        board["columns"] = [
            {**given.get(key, {"key": key, "title": key.upper(), "sorting": "asc", "precision": 2}), "index": index}
            for index, key in enumerate(self.competition.options.traits.columns)
        ]
        for section, key in ((written, "image"), (written, "terms"), *((page, "file") for page in written["pages"])):
            section[key] = pages[section[key]][0]
        (self.scratch / "inner").mkdir()
        # Their own names may be ones that this computer forbids, or cannot tell apart.
        paths = {name: self.scratch / f"inner/{number}" for number, name in enumerate(inner) if name}
        members: dict[str, Path | bytes] = {
            **{name: write_zip(path, inner[name]) for name, path in paths.items()},
            **dict(pages.values()),
            "competition.yaml": yaml.safe_dump(written, sort_keys=False).encode(),
        }
        return write_zip(self.scratch / "bundle", members)

    def _phase_zips(self, number: int, phase: schema.Phase, is_demo: bool) -> dict[str, Members]:
        options, splits = self.competition.options, self.competition.phase_splits[number]
        task = next(task for task in self.document.tasks if task.index == phase.tasks[0])
        # Codabench's own check of the dates is only in its web page. The first phase is left open for trying out.
        not_before = phase.start if number else None
        scoring = ScoringJob(
            settings=options.scoring.for_splits(splits),
            splits=splits,
            digests={name: self._references[name] for name in splits},
            data_folder=self.data_folder,
            not_before=not_before,
        )
        zips: dict[str, Members] = {
            task.scoring_program: program_files("scoring"),
            task.reference_data: {
                "settings.json": scoring.model_dump_json(indent=2).encode(),
                **self._embedded("reference", splits),
            },
            phase.starting_kit: self._starting_kit(splits[-1], is_demo),
        }
        if not options.traits.runs_code:
            return zips if self.data_folder else {**zips, phase.public_data: self.handout(splits)}
        job = replace(
            ingestion_job(options, {name: self._inputs[name] for name in splits}, "codabench"),
            data_folder=self.data_folder,
            not_before=not_before.isoformat() if not_before else None,
        )
        zips[task.ingestion_program] = program_files("ingestion")
        zips[task.input_data] = {"settings.json": job_json(job), **self._embedded("input", splits)}
        return zips

    def _embedded(self, part: str, splits: list[str]) -> Members:
        if self.data_folder:
            return {}
        patterns = [
            pattern.format(name)
            for name in splits
            for pattern in ("manifest/{}.csv", "manifest/{}_streaming.csv", "audio/{}/*/[0-9]*.wav")
        ]
        folder = self.scratch / part
        return {path.relative_to(folder).as_posix(): path for pattern in patterns for path in folder.glob(pattern)}

    def _starting_kit(self, split: str, is_demo: bool) -> Members:
        kind = self.competition.options.traits
        kit: dict[str, Path | bytes] = {**contents(assets.STARTING_KITS / kind.name)}
        for other in kind.other_kits:
            kit |= contents(assets.STARTING_KITS / f"{kind.name}_{other}", f"{other}/")
        if not kind.runs_code and not is_demo:
            kit["transcripts.txt"] = b"\n" * len(self.splits[split].manifest.utterances)
        return kit

    def handout(self, splits: list[str]) -> Members:
        """The test list, in the order that transcripts.txt must follow, and its audio."""
        members: dict[str, Path] = {}
        for name in splits:
            copies = sorted((self.scratch / "input/audio" / name).glob("*/[0-9]*.wav"))
            audio = {f"audio/{name}/{path.name}": path for path in copies}
            rows = zip(self.splits[name].manifest.utterances, audio, strict=True)
            write_table(self.scratch / f"{name}.csv", ("id", "audio_filepath"), rows)
            members |= {f"{name}.csv": self.scratch / f"{name}.csv", **audio}
        return members

    def gather_worker_data(self) -> None:
        folder = self.scratch / "worker_data"
        folder.mkdir()
        for part in ("input", "reference") if self.competition.options.traits.runs_code else ("reference",):
            (self.scratch / part).rename(folder / part)
        (folder / _MARKER).write_bytes(json.dumps({"format": 2, "files": _inventory(folder)}, indent=1).encode())

    def install(self, worker_data: Path) -> None:
        worker_data.parent.mkdir(exist_ok=True)
        replaced = self.scratch / "replaced"
        try:
            if worker_data.exists():
                output_folder.move(worker_data, replaced)
            output_folder.move(self.scratch / "worker_data", worker_data)
        finally:
            if replaced.exists() and not worker_data.exists():
                replaced.rename(worker_data)
