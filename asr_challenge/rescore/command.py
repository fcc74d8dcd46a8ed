"""The steps of `rescore`, in order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asr_scoring.interface.messages import InputError, first_few, noting_assumptions
from asr_scoring.interface.reading import label_key, read_manifest, read_onsets, read_word_times, written_in
from asr_scoring.interface.results import Metrics
from asr_scoring.interface.scoring import prepare_references

from ..competition import Competition
from ..data import dataset
from ..display import Display
from ..parallel import in_parallel
from ..problems import Problems
from ..store import output_folder, run_index
from ..store.run_folder import CHANGES, run_folders
from .changes import Change, changes_of, write_changes
from .one_run import ReadySplit, Rescorer, key_of
from .sources import Source, read_source

_WORTH_PROCESSES = 50_000  # Utterances, in all runs together.


@dataclass(frozen=True)
class Rescored:
    folders: list[Path]
    changes: list[Change]
    notes: list[str]
    problems: list[str]  # One for each run that could not be scored.


def rescore(
    given: Sequence[Path], data: Path, competition: Competition | None, out: Path, pages: bool, display: Display
) -> Rescored:
    runs = _read_runs(given, competition, out)
    rescorer = Rescorer(_prepare(runs, data, display), out, pages)
    utterances = sum(len(rescorer.splits[key_of(run, split)].references.texts) for run in runs for split in run.splits)
    documents: dict[str, Metrics] = {}
    problems = []
    with output_folder.locked(out):
        output_folder.require_replaceable(out, [CHANGES])
        # What the source lacks, this folder lacks too.
        around = run_index.states_around(given).values()
        lacking: dict[str, run_index.State] = {
            name: state for states in around for name, state in states.items() if state != "done"
        }
        run_index.mark(out, {**lacking, **{run.name: "missing" for run in runs}})
        display.count("Rescoring", 0, len(runs))
        outcomes = in_parallel(rescorer, runs) if utterances > _WORTH_PROCESSES and runs[1:] else map(rescorer, runs)
        for done, (run, outcome) in enumerate(zip(runs, outcomes, strict=True), 1):
            display.count("Rescoring", done, len(runs))
            if isinstance(outcome, str):
                problems.append(f"{run.name} was not rescored. {outcome}")
            else:
                documents[run.name] = outcome
        changes = changes_of(runs, documents)
        with output_folder.staging(out) as staged:
            write_changes(changes, staged / CHANGES)
            output_folder.publish(staged, out)
        run_index.mark(
            out,
            {
                name: "awaited" if lacking.get(name) == "awaited" else "done"
                for name in documents
                if lacking.get(name) != "missing"
            },
        )
    notes = _new_notices(runs, documents)
    if missing := [name for name, state in lacking.items() if state == "missing"]:
        notes.append(f"The folder that these came from lacks {first_few(missing)}, so `rank` will refuse {out} too.")
    return Rescored([out / name for name in documents], changes, notes, problems)


def _new_notices(runs: Sequence[Source], documents: dict[str, Metrics]) -> list[str]:
    """Each once, with the runs that it is about."""
    about = defaultdict(list)
    for run in (each for each in runs if each.name in documents):
        for notice in documents[run.name]["notices"]:
            if not run.earlier or notice not in run.earlier["notices"]:
                about[notice].append(run.name)
    return [f"{first_few(names)}: {notice}" for notice, names in about.items()]


def _read_runs(given: Sequence[Path], competition: Competition | None, out: Path) -> list[Source]:
    problems, runs = Problems(), []
    for folder in run_folders(given):
        with problems.noting("folders that cannot be rescored"):
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Give run folders, or the folder that holds them.")
            runs.append(read_source(folder, competition))
    if repeated := [name for name, count in Counter(label_key(run.name) for run in runs).items() if count > 1]:
        problems.add(f"Several runs are named {first_few(repeated)}, and would get one folder. Rename them.")
    sources = {run.folder.resolve() for run in runs}
    if out.resolve() in sources or any((out / run.name).resolve() in sources for run in runs):
        problems.add(f"--out {out} would replace the runs' earlier results. Choose another folder.")
    problems.refuse()
    return runs


def _prepare(runs: Sequence[Source], data: Path, display: Display) -> dict[str, ReadySplit]:
    """Reads and normalizes each split's references, once for all the runs."""
    if not (data / "manifest").is_dir():
        raise InputError(f"{data} is not a data folder: it has no folder named manifest.")
    ready: dict[str, ReadySplit] = {}
    with noting_assumptions() as notices:
        for run, split in ((each, split) for each in runs for split in each.splits):
            if (key := key_of(run, split)) not in ready:
                path, settings = dataset.find_manifest(data, split), run.settings.of_split(split)
                with written_in(settings.language):
                    manifest = read_manifest(path, settings.groups, metric_columns=settings.metric_columns)
                ready[key] = ReadySplit(prepare_references(manifest, settings, display.track), {}, {})
            if run.partials(split) and run.had_onsets(split) and not ready[key].onsets:
                streaming = dataset.find_manifest(data, f"{split}_streaming")
                onsets = read_onsets(streaming, ready[key].references.manifest)
                ready[key] = replace(ready[key], onsets=onsets, word_times=read_word_times(streaming, onsets))
    for notice in dict.fromkeys(map(str, notices)):
        display.say(f"Note: {notice}")
    return ready
