"""`asr-challenge bundle`. Everything in the zip is public, so private data never enters it.

<out>/<competition>.zip                 upload this
<out>/worker_data/<folder>/input        private audio, for ingestion
<out>/worker_data/<folder>/reference    private references, for scoring
<out>/<competition>_public_data.zip     `transcripts` on private data: the test list and audio for participants
"""

import copy
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import regex
import yaml

from asr_scoring.interface.results import write_table
from asr_scoring.interface.scoring import Transcripts, evaluate, metric_notices
from asr_scoring.interface.settings import ERROR_RATES, Settings

from .. import archives
from ..archives import Members, write_zip
from ..competition import Competition, read_competition
from ..data import dataset, leaks
from ..data.design import check_design, require_different_ids
from ..display import Display
from ..problems import Problems
from ..programs import SETTINGS, ProgramData, job_json, program_files
from ..ranking.winners import parse_prize
from ..store import ledger, output_folder
from ..store.ledger import WORKER_DATA_LEDGER
from . import schema, starting_kit
from .folder_names import check_folder_names
from .pages import collect_pages
from .phase_jobs import jobs_of, plan_of
from .record.notes import Plan
from .worker_folder import DATA, worker_folder

WHOLE_LIST = "test list.csv"  # No split can have this name.
_MAX_WARNINGS = 20
_PUNCTUATED = regex.compile(r"(?<!\w)\p{P}|\p{P}(?!\w)|[，。、？！]")


@dataclass(frozen=True)
class Built:
    competition: Competition
    bundle: Path
    worker_data: Path | None  # None if the workers need none.
    is_demo: bool
    is_private: bool
    plan: Plan | None  # For our own workers, if those run it.
    about_the_data: list[str]
    notes: list[str]

    @property
    def lines(self) -> list[str]:
        """For an organizer who uploads it by hand."""
        lines, notes = [f"Upload to Codabench: {self.bundle}", *self.about_the_data], list(self.notes)
        if self.worker_data:
            lines.append(f"Copy this folder into each worker's data folder, and keep it private: {self.worker_data}")
            notes.append(
                "a bundle that is uploaded by hand runs on Codabench's own worker, where any user of the server could "
                "read that data. `asr-challenge publish` sets up workers that keep it private."
            )
        if not self.competition.document.get("queue"):
            notes.append(
                "no `queue` is set. The public queue has no worker data, and stops runs after 20 minutes. "
                "`asr-challenge publish` makes a private one."
            )
        return lines + [f"Note: {note}" for note in notes]


def build_bundle(name: str, data: Path, public: bool, out: Path, display: Display, to_publish: bool = False) -> Built:
    """Nothing in `out` changes until all of it has been made. Only `publish` can set up our own workers."""
    problems = Problems()
    competition = read_competition(name, problems)
    document = schema.check(competition, problems)
    kind = competition.options.traits
    needs = dataset.Needs(competition.options.scoring, audio=True, onsets=kind.streams)
    splits = dataset.read(data, competition.splits, needs, problems, display.track)
    is_demo = leaks.is_the_demo(splits)
    folder = None if public or is_demo else competition.data_folder
    has_public_data = not folder or competition.options.public_audio
    worker = competition.options.worker or ("asr-challenge" if folder else "codabench")
    on_own_workers = to_publish and worker == "asr-challenge"
    pages = collect_pages(competition, document, has_public_data, on_own_workers, problems)
    _check_named_zips(competition, document, problems)
    if competition.options.prize:
        with problems.noting(prefix=f"{competition.path}: "):
            parse_prize(competition.options.prize)
    _check_references(splits, problems)
    if not problems.lines:
        _check_metrics(splits, competition.options.scoring, problems)
    for names in competition.phase_splits if not kind.runs_code else ():
        require_different_ids([split for split in splits if split.name in names], problems)
    check_design(splits, problems, display.track)
    worker_data = out / "worker_data" / folder if folder else None
    if on_own_workers:
        worker_data = worker_folder(out, competition.name) / DATA / competition.data_folder
    check_folder_names(competition, worker_data.name if worker_data else None, problems)
    zips = [out / f"{competition.name}.zip"]
    has_handout = not kind.runs_code and not has_public_data
    if has_handout:
        zips.append(out / f"{competition.name}_public_data.zip")
    for path in _not_ours(zips, worker_data):
        problems.add(
            f"{path} is, or holds, something that asr-challenge did not write. Move it, or choose another --out."
        )
    problems.refuse()
    assert document
    with output_folder.locked(out), output_folder.staging(out) as scratch:
        written = ProgramData(competition.options, scratch / "input", scratch / "reference")
        written.write(splits, display, copy_audio=True)
        bundle = _Bundle(competition, document, {split.name: split for split in splits}, scratch, folder, written)
        display.stage("Packing")
        zipped = bundle.pack(pages, is_demo)
        handout = write_zip(scratch / "handout", bundle.handout(competition.splits)) if has_handout else None
        for path in zips:
            output_folder.require_movable(path)
        if worker_data:
            bundle.gather_worker_data()
            bundle.install(worker_data)  # Before the zips, since only trying shows whether a folder can be moved.
        zipped.replace(zips[0])
        about = []
        if handout:
            about.append(f"Send the test list and its audio to approved participants: {handout.replace(zips[1])}")
        elif is_demo:
            about.append("This is the demo, on synthetic speech. For a real competition, give your own --data.")
        elif not folder:
            about.append("The zip holds the audio and the references, and anyone can download it from Codabench.")
        elif has_public_data:
            about.append("The zip holds the test audio, and anyone can download it from Codabench.")
    notes = problems.warnings + _reminders(competition, document, splits)
    plan = plan_of(competition, document, written, worker_data) if on_own_workers and worker_data else None
    return Built(competition, zips[0], worker_data, is_demo, bool(folder), plan, about, notes)


def _check_named_zips(competition: Competition, document: schema.Document | None, problems: Problems) -> None:
    """Of the zips that the file names, only a starting kit can be the organizer's own."""
    if not document:
        return
    for name in dict.fromkeys(filter(None, (phase.starting_kit for phase in document.phases))):
        if own := starting_kit.organizers_own(competition, name):
            problems.warnings.append(f"the starting kit is your {own}, with this tool added.")
        elif name != "starting_kit.zip":
            problems.warnings.append(f"there is no {name} beside {competition.path}, so the stock kit has that name.")
    made = [name for task in document.tasks for name in (task.ingestion_program, task.scoring_program)]
    made += (name for task in document.tasks for name in (task.input_data, task.reference_data))
    for name in dict.fromkeys(filter(None, (*made, *(phase.public_data for phase in document.phases)))):
        if (path := competition.path.parent / name).is_file() and not archives.is_ours(path):
            problems.add(f"{path} would not be used, since `bundle` makes {name} itself. Move it, or change that name.")


def _not_ours(zips: list[Path], worker_data: Path | None) -> list[Path]:
    """What would be replaced, and cannot be shown to be our own work."""
    found = [path for path in zips if path.exists() and not archives.is_ours(path)]
    if worker_data and not ledger.holds_only_ours(worker_data, WORKER_DATA_LEDGER):
        found.append(worker_data)
    return found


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


def _check_metrics(splits: list[dataset.Split], settings: Settings, problems: Problems) -> None:
    """A leaderboard needs every column. Scoring silence shows whether the manifests give them."""
    for split in splits if set(settings.traits.rates) - set(ERROR_RATES) else ():
        for notice in metric_notices(evaluate(Transcripts(split.name, split.manifest, {}), settings)):
            problems.add(str(notice))


def _reminders(competition: Competition, document: schema.Document, splits: list[dataset.Split]) -> list[str]:
    *earlier, last = competition.phase_splits
    options, reminders = competition.options, []
    if all(phase.end and phase.end < datetime.now(UTC) for phase in document.phases):
        reminders.append("every phase is already over, so it takes no submissions.")
    if not options.contact:
        reminders.append("no `contact` is set, so the pages name nobody for participants to ask.")
    if "/" not in document.docker_image:
        reminders.append(f"docker_image {document.docker_image} names no registry, so workers cannot pull it.")
    for split in competition.ranked_in(-1):
        if any(split in each for each in earlier):
            reminders.append(f"{split} decides the ranking, but an earlier phase already shows its scores.")
    if options.traits.primary.higher_is_better and not options.rules.max_cer:
        reminders.append(f"extra words cost nothing in {options.traits.primary.in_words}. Set rules.max_cer too.")
    for data in (each for each in splits if options.of_split(each.name).normalizer == "plain"):
        if count := sum(bool(_PUNCTUATED.search(each.text or "")) for each in data.manifest.utterances.values()):
            reminders.append(
                f"{count:,} of {data.name}'s references have punctuation, which the normalizer plain counts as part "
                "of a word. To ignore it, set `normalizer: basic` and `cap_errors: false`."
            )
    if options.latency == "words" and (spread := [split.name for split in splits if not split.word_times]):
        reminders.append(
            f"{' and '.join(spread)} has no word times, so word latency takes the words to be evenly spread. For "
            "English, `asr-challenge prepare DATA --out DATA` adds them."
        )
    if options.traits.streams and all(map(options.rules.exempts, last)):
        reminders.append(
            "the first-word rules cover none of the last phase's splits, so none rejects a guessed first word. "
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
    data: ProgramData

    @property
    def _has_public_data(self) -> bool:
        return not self.data_folder or self.competition.options.public_audio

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
            # Codabench has other limits where none is given. A limit of 0 is none, so 1 is the least there can be.
            # A migrated run uses it up, and whatever else is entered in such a phase cannot win.
            most = 1 if phase.auto_migrate_to_this_phase else phase.max_submissions
            written["phases"][number] |= {
                "max_submissions": most,
                "max_submissions_per_day": phase.max_submissions_per_day,
                # These still hold where `publish` has to lift hide_output.
                "hide_prediction_output": True,
                "hide_score_output": True,
            }
            if not self._has_public_data:
                written["phases"][number].pop("public_data", None)
        if re.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", self.competition.options.contact):
            written.setdefault("contact_email", self.competition.options.contact)
        board = written["leaderboards"][0]
        given = {column["key"]: column for column in board.get("columns", ())}
        board["columns"] = [
            {**given.get(key, schema.column_for(key)), "index": index}
            for index, key in enumerate(self.competition.options.traits.columns)
        ]
        for section, key in ((written, "image"), (written, "terms"), *((page, "file") for page in written["pages"])):
            section[key] = pages[section[key]][0]
        loose = {**dict(pages.values()), "competition.yaml": yaml.safe_dump(written, sort_keys=False).encode()}
        if self.data_folder:
            self._refuse_private_data(inner, loose)
        (self.scratch / "inner").mkdir()
        # Their own names may be ones that this computer forbids, or cannot tell apart.
        paths = {name: self.scratch / f"inner/{number}" for number, name in enumerate(inner) if name}
        zips = {name: write_zip(path, inner[name]) for name, path in paths.items()}
        return write_zip(self.scratch / "bundle", {**zips, **loose})

    def _refuse_private_data(self, inner: dict[str, Members], loose: Members) -> None:
        options, splits = self.competition.options, list(self.splits.values())
        handouts = {phase.public_data for phase in self.document.phases}  # Only with public_audio, and with no text.
        public = {f"{name}/{part}": each for name in inner.keys() - handouts for part, each in inner[name].items()}
        labels = {label for split in splits for each in split.manifest.utterances.values() for label in each.groups}
        public["A label in a column of `groups`"] = "\n".join(sorted(labels)).encode()
        private = leaks.PrivateData(splits, options.scoring, audio_is_private=not options.public_audio)
        private.refuse_any_in(dict(sorted({**public, **loose}.items())))

    def _starting_kit(self, name: str, splits: list[str], is_demo: bool) -> Members:
        hours = max(sum(split.seconds.values()) for split in self.splits.values()) / 3600
        tool = starting_kit.tool_for(self.competition, hours)
        if own := starting_kit.organizers_own(self.competition, name):
            return {**starting_kit.unpacked_kit(own, self.scratch / "kits" / name), **tool}
        is_blank = not self.competition.options.traits.runs_code and not (is_demo and splits == ["test1"])
        lines = sum(len(self.splits[split].manifest.utterances) for split in splits) if is_blank else None
        return {**starting_kit.stock_kit(self.competition, lines), **tool}

    def _phase_zips(self, number: int, phase: schema.Phase, is_demo: bool) -> dict[str, Members]:
        splits = self.competition.phase_splits[number]
        task = next(task for task in self.document.tasks if task.index == phase.tasks[0])
        job, scoring = jobs_of(self.competition, self.document, number, self.data, self.data_folder)
        uploaded = scoring.uploaded or splits
        zips: dict[str, Members] = {
            task.scoring_program: program_files("scoring"),
            task.reference_data: {SETTINGS: job_json(scoring), **self._embedded("reference", uploaded)},
        }
        if phase.starting_kit:
            zips[phase.starting_kit] = self._starting_kit(phase.starting_kit, uploaded, is_demo)
        if not job:
            return {**zips, phase.public_data: self.handout(uploaded)} if self._has_public_data else zips
        zips[task.ingestion_program] = program_files("ingestion")
        zips[task.input_data] = {SETTINGS: job_json(job), **self._embedded("input", splits)}
        return zips

    def _embedded(self, part: str, splits: list[str]) -> Members:
        if self.data_folder:
            return {}
        patterns = [
            pattern.format(name)
            for name in splits
            for pattern in ("manifest/{}.csv", "manifest/{}_streaming.*", "audio/{}/*/[0-9]*.wav")
        ]
        folder = self.scratch / part
        return {path.relative_to(folder).as_posix(): path for pattern in patterns for path in folder.glob(pattern)}

    def handout(self, splits: list[str]) -> Members:
        """The test list, in the order that transcripts.txt must follow, and its audio."""
        members: dict[str, Path] = {}
        whole_list = []
        for name in splits:
            copies = sorted((self.scratch / "input/audio" / name).glob("*/[0-9]*.wav"))
            audio = {f"audio/{name}/{path.name}": path for path in copies}
            rows = list(zip(self.splits[name].manifest.utterances, audio, strict=True))
            whole_list += rows
            write_table(self.scratch / f"{name}.csv", ("id", "audio_filepath"), rows)
            members |= {f"{name}.csv": self.scratch / f"{name}.csv", **audio}
        numbers = range(len(self.document.phases))
        if splits[1:] and any(splits == schema.uploaded_in(self.competition, self.document, n) for n in numbers):
            write_table(self.scratch / WHOLE_LIST, ("id", "audio_filepath"), whole_list)
            members[WHOLE_LIST] = self.scratch / WHOLE_LIST
        return members

    def gather_worker_data(self) -> None:
        folder = self.scratch / "worker_data"
        folder.mkdir()
        for part in ("input", "reference") if self.competition.options.traits.runs_code else ("reference",):
            (self.scratch / part).rename(folder / part)
        ledger.write_ledger(folder / WORKER_DATA_LEDGER, ledger.marks_in(folder))

    def install(self, worker_data: Path) -> None:
        worker_data.parent.parent.mkdir(mode=0o700, exist_ok=True)
        worker_data.parent.mkdir(exist_ok=True)
        replaced = self.scratch / "replaced"
        try:
            if worker_data.exists():
                output_folder.move(worker_data, replaced)
            output_folder.move(self.scratch / "worker_data", worker_data)
        finally:
            if replaced.exists() and not worker_data.exists():
                replaced.rename(worker_data)
