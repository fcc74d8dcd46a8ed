"""`asr-challenge check` and `pack`: four clips through every stage, and what they imply for a full test set."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from rich import filesize

from asr_ingestion.interface import LOG, MEMORY_SHARE, SAMPLE_RATE, Machine, ResourceUse
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.reading import read_own_table
from asr_scoring.interface.results import Record, SplitFigures
from asr_scoring.interface.settings import RULES

from .. import archives
from ..competition import Competition, Options
from ..data import audio, dataset
from ..display import Display, plain, print_reasons, print_table
from ..problems import Problems
from ..store import output_folder
from ..store.temporary import temporary_folder
from ..submission import packing
from ..submission.files import files_of
from .rehearsal import Rehearsal

# Of SAPC2's test1, the larger split, and of the part of it that is streamed.
SAPC2_HOURS, STREAMED_S = 36.8, 100 * 12.6
WORKER_CPUS, WORKER_MEMORY_MB = 24, 96 * 1024
# Their mean is that of SAPC2's test1, which matters to a model with a fixed cost for each utterance.
# The last is not streamed.
CLIP_SECONDS = (3.0, 6.0, 12.6, 28.8)
SILENCE_S = 0.5  # Each clip starts with it, so a word settled by then was guessed.
SPLIT = "check"
_STARTING_PROGRAMS = ("subprocess", "os.system", "os.popen", "pydub", "ffmpeg")
_WITHOUT_REFERENCES = {rule.name: False for rule in RULES if rule.needs_references}  # The clips have no true text.


@dataclass(frozen=True)
class Projection:
    workers: int
    seconds: float
    memory_mb: float


def project(
    options: Options, use: ResourceUse, real_time_factor: float, setup_s: float, hours: float = SAPC2_HOURS
) -> Projection:
    streams, audio_s = options.traits.streams, 3600 * hours
    gpus = ("0",) if options.on_gpus else ()
    workers = options.workers or Machine(WORKER_CPUS, WORKER_MEMORY_MB, gpus).workers(use)
    pass2_s = use.load_s + min(STREAMED_S, audio_s) * max(1.0, real_time_factor) if streams else 0
    pass1_s = use.load_s + audio_s * real_time_factor / workers
    return Projection(workers, setup_s + pass2_s + pass1_s, workers * use.memory_mb)


def _test_hours(options: Options) -> float | None:
    """SAPC2's time limit goes with SAPC2's test set. Any other limit is for a test set of another size."""
    return options.test_hours or (SAPC2_HOURS if options.seconds_a_split == options.traits.time_limit_s else None)


@dataclass(frozen=True)
class Request:
    submission: Path
    competition: Competition
    data: Path
    python: Path | None
    allowed_secrets: Sequence[str]
    show_output: bool


def check_submission(request: Request, keep_as: Path | None = None) -> bool:
    """Checks the zip that would be uploaded. `keep_as` is where that zip goes, if it is ready."""
    if keep_as and os.path.lexists(keep_as) and not archives.is_ours(keep_as):
        raise InputError(
            f"{keep_as} was not written by asr-challenge, so it will not be replaced. Choose another --out."
        )
    with temporary_folder() as temporary:
        zipped = packing.as_zip(request.submission, temporary, request.allowed_secrets)
        passed = _check_zip(zipped, request, temporary)
        if passed and keep_as:
            keep_as.parent.mkdir(parents=True, exist_ok=True)
            with output_folder.staging(keep_as.parent, f".{keep_as.name}.new") as staged:
                Path(shutil.copyfile(zipped, staged / "zip")).replace(keep_as)
    print("Ready to submit." if passed else "Not ready to submit.")
    if passed and keep_as:
        print(plain(f"Upload {keep_as} ({filesize.decimal(keep_as.stat().st_size)})."))
    return passed


def _check_zip(zipped: Path, request: Request, temporary: Path) -> bool:
    """Prints the findings, and says whether the submission should be accepted."""
    competition, options, out = request.competition, request.competition.options, temporary / "out"
    with Display() as display:
        if not options.traits.runs_code:
            rehearsal = Rehearsal(zipped, options, out)
            splits = rehearsal.read_data(request.data, competition.phase_splits[-1], display)
        else:
            rules = options.rules.model_copy(update=_WITHOUT_REFERENCES)
            changes = {"workers": 1, "rules": rules, "metrics": (), "primary": "cer"}
            on_one_worker, hidden = options.model_copy(update=changes), [request.data.resolve()]
            rehearsal = Rehearsal(
                zipped,
                on_one_worker,
                out,
                request.python,
                hidden,
                like_a_worker=request.submission.resolve(),
                stands_for=competition.phase_splits[-1],
            )
            _write_clips(_source(request.data, competition, display), temporary / "data")
            splits = rehearsal.read_data(temporary / "data", [SPLIT], display)
        document, record, _ = rehearsal.run(splits, display)
    if request.show_output and (out / LOG).exists():
        printed = (out / LOG).read_text(encoding="utf-8", errors="replace").rstrip()
        print(plain(f"What the submission printed:\n{printed}\n" if printed else "The submission printed nothing."))
    mismatches = read_own_table(path, ["pass1", "pass2"]) if (path := out / f"{SPLIT}.mismatches.csv").exists() else []
    passed: bool = document["verdict"] == "accepted"
    if not document["splits"]:
        print_reasons(document)
        if request.python and "ModuleNotFoundError" in document["reasons"][0]["message"]:
            print("A worker has only numpy and torch of --python's packages. List the others in requirements.txt.")
    elif record:
        passed &= _show(options, document["splits"][SPLIT], record, agree=not mismatches)
    for row in mismatches:
        print(plain(f"Pass 1: {row.cells['pass1']}\nPass 2: {row.cells['pass2']}"))
    if mismatches:
        print("Clear all state in reset(), and let neither randomness nor the time affect the text.")
    if passed and options.traits.runs_code and any(map(files_of(request.submission).mentions, _STARTING_PROGRAMS)):
        print(
            "Note: it seems to start other programs. Those were this computer's. Unless setup.sh installs them, "
            "a worker may lack them: `asr-challenge run --docker` would show that."
        )
    for notice in document["notices"]:
        print(plain(f"Note: {notice}"))
    return passed


def _source(data: Path, competition: Competition, display: Display) -> dataset.Split:
    names = dataset.split_names(data)
    wanted = competition.phase_splits[0][0]
    name = names[0] if names and wanted.lower() not in map(str.lower, names) else wanted
    problems = Problems()
    needs = dataset.Needs(competition.options.scoring, audio=False, onsets=False)
    splits = dataset.read(data, [name], needs, problems, display.track)
    problems.refuse()
    return splits[0]


def _write_clips(source: dataset.Split, folder: Path) -> None:
    """Joins and cuts the data's audio to CLIP_SECONDS."""
    folder.mkdir()
    utterances = cycle(source.manifest.utterances.values())
    rows = []
    for seconds in CLIP_SECONDS:
        pcm, size = bytearray(2 * round(SILENCE_S * SAMPLE_RATE)), 2 * round(seconds * SAMPLE_RATE)
        while len(pcm) < size:
            utterance = next(utterances)
            try:
                pcm += source.pcm(utterance)
            except InputError as error:
                raise InputError(f"{source.manifest.where(utterance)}: {error}") from None
        audio.write(folder / f"{seconds}.wav", [bytes(pcm[:size])])
        rows.append((f"{seconds} s", f"{seconds}.wav", "unknown", SILENCE_S))
    for name, listed in (SPLIT, rows), (f"{SPLIT}_streaming", rows[:-1]):
        dataset.write_manifest(folder, name, ("id", "audio_filepath", "text", "mfa_speech_start"), listed)


def _show(options: Options, figures: SplitFigures, record: Record, agree: bool) -> bool:
    use, factor, limit = ResourceUse(**record["model"]), figures["real_time_factor"], options.seconds_a_split
    if record.get("has_fixed_port"):
        options = options.model_copy(update={"workers": 1})
    hours = _test_hours(options)
    best = worst = project(options, use, factor, record["setup_s"], hours or 1)
    takes_every_cpu = not options.on_gpus and 1 < record["machine"]["cpus"] <= use.threads
    if takes_every_cpu:  # It may take all of a worker's too, or just as many as here.
        worst = project(options, use._replace(threads=WORKER_CPUS), factor, record["setup_s"], hours or 1)
    streams, failed = options.traits.streams, figures["failed_utterances"]
    in_time = not hours or best.seconds <= limit
    in_memory = best.memory_mb <= MEMORY_SHARE * WORKER_MEMORY_MB and use.memory_mb <= (options.memory_mb or 1e9)
    findings: list[tuple[str, bool | None, str]] = [
        ("Loads", True, f"in {use.load_s:.1f} s; CPUs kept busy: {use.threads}"),
        ("Runs every clip", not failed, f"{len(CLIP_SECONDS) - failed} of {len(CLIP_SECONDS)}"),
    ]
    if streams:
        broken = [rule["rule"] for rule in figures["rules"] if not rule["passed"]]
        late = f"finals come {figures['ttlt_model_ms']:,.0f} ms after the end of input"
        findings += [
            ("Passes agree", agree, f"on {len(CLIP_SECONDS) - 1} streamed clips"),
            ("Waits for speech", "early_first_word" not in broken, "each clip starts with half a second of silence"),
            (
                "Sends partials",
                figures["partials"] > 0,
                f"{figures['partials']:,} with text in them",
            ),
            ("Keeps up with real time", factor < 1, f"real-time factor {factor:.3f}; {late}"),
        ]
    findings += [
        (
            "Fits the time limit",
            in_time if hours else None,
            f"projected {_between(best.seconds, worst.seconds)} s of {limit:,.0f} s; "
            f"model processes: {_between(worst.workers, best.workers)}",
        ),
        (
            "Fits in memory",
            in_memory,
            f"projected {best.memory_mb / 1024:.1f} GB, at {use.memory_mb:,.0f} MB a process",
        ),
    ]
    print_table(
        ["Check", "Result", "Detail"],
        [(name, {True: "yes", False: "NO", None: "unknown"}[good], detail) for name, good, detail in findings],
        left=(0, 1, 2),
    )
    processor = "one GPU as fast as this run" if options.on_gpus else f"{WORKER_CPUS} vCPUs as fast as this machine's"
    machine = f"a machine with {processor}, and {WORKER_MEMORY_MB // 1024} GB"
    print(f"Projected for {hours or 1:g} h of test audio, on {machine}.")
    if not hours:
        print(
            "The size of the test set is not known. The competition file in the starting kit has it, as `test_hours`."
        )
    if record.get("busy_in_pass1"):
        print("Other programs kept this machine busy, so the projected time is too long. Check again when it is idle.")
    if streams and options.rules.unstable_first_word:
        print("Accuracy and the rule unstable_first_word need real references: `asr-challenge run` checks those.")
    if takes_every_cpu:
        print(
            "The model kept every CPU busy. If it takes all of a worker's too, Pass 1 has room for only one process. "
            "To limit its threads, set OMP_NUM_THREADS, OPENBLAS_NUM_THREADS and MKL_NUM_THREADS in os.environ at the "
            "top of model.py, before it imports numpy or torch."
        )
    if options.on_gpus and not record["machine"]["gpus"]:
        print("This machine has no GPU, so the projected time is a CPU's and does not count against the submission.")
        in_time = True
    return in_time and in_memory and not failed


def _between(least: float, most: float) -> str:
    return " to ".join(dict.fromkeys((f"{least:,.0f}", f"{most:,.0f}")))
