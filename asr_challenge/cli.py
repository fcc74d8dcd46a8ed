"""The command line. Each command imports what it needs, so that --help and `score` start quickly."""

import gc
import io
import os
import signal
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from .competition import Competition

app = typer.Typer(
    help="Run and score speech-recognition challenges. Exit status: 0 accepted, 1 rejected or failed, 2 bad input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

EXIT_STATUS = {"accepted": 0, "rejected": 1, "failed": 1, "organizer_error": 2}

Named = Annotated[
    str, typer.Option("--competition", metavar="C", help="track2, track1, transcripts, or your own file.")
]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with manifest/*.csv. Default: the demo data.")]
Python = Annotated[Path | None, typer.Option(metavar="PATH", help="Run the model with this Python and its packages.")]
Language = Annotated[
    str | None, typer.Option(metavar="L", help="The references' language, as a tag such as vi. Default: English.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write. Default: a new folder under runs/.")]
PublicData = Annotated[bool, typer.Option("--public-data", help="Put the data, references too, in the zip.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes, without being asked.")]
AllowSecret = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Include this file though it has a secret in it. Repeatable.")
]


@app.command()
def prepare(
    corpus: Annotated[Path, typer.Argument(help="Its folder, or one of its manifests. It is only read.")],
    out: Annotated[Path, typer.Option(metavar="DATA", help="The data folder to make.")],
    splits: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Names, or shares as in Dev=2,test1=1. Default: the corpus's own, or test1,test2."
        ),
    ] = None,
    language: Language = None,
    groups: Annotated[
        str | None, typer.Option(metavar="A,B", help="Columns to balance in. Default: etiology, gender and the like.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Decides the splits and the streaming subset.")] = 0,
    onsets: Annotated[bool, typer.Option(help="Whether to find the speech onsets that Track 2 needs.")] = True,
) -> None:
    """Make a data folder from a corpus. Exit status 1 if it has a problem for you to mend."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The work is shared among processes.

    from . import display
    from .prepare import command, page, summary

    with display.Display() as shown:
        prepared = command.prepare(command.Request(corpus, out, splits, language, groups, seed, onsets), shown)
    summary.print_summary(prepared)
    print(display.plain(f"Check it here: {out / page.PAGE}"))
    raise typer.Exit(1 if prepared.problems else 0)


@app.command()
def run(
    submission: Annotated[Path | None, typer.Argument(help="A folder or zip. Default: the starting kit.")] = None,
    name: Named = "track2",
    data: Data = None,
    splits: Annotated[str | None, typer.Option(metavar="A,B", help="Default: the last phase's.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Model processes in the batch pass. Default: as many as fit.")
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(min=0.001, max=1e8, metavar="SECONDS", help="The time allowed for each split.")
    ] = None,
    language: Language = None,
    python: Python = None,
    docker: Annotated[bool, typer.Option("--docker", help="Run in the workers' image.")] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Do not resume, and install and download everything again.")
    ] = False,
    out: Out = None,
) -> None:
    """Run a submission as Codabench would, and score it."""
    if python and docker:
        raise typer.BadParameter("Give --python or --docker, not both.")
    chosen = _runnable_here("run", name, language)

    from . import assets, competition, display
    from .local.rehearsal import Rehearsal, origin_of
    from .local.work_folder import default_folder

    changes = {key: value for key, value in {"workers": workers, "time_limit": time_limit}.items() if value}
    submission = submission or assets.STARTING_KITS / chosen.options.kind
    options, image = chosen.options.model_copy(update=changes), chosen.image if docker else None
    names = chosen.phase_splits[-1] if splits is None else competition.parse_splits(splits)
    default = Path("runs", "-".join(path.resolve().name.removesuffix(".zip") for path in (submission, data) if path))
    data = data or assets.DEMO_DATA
    origin = origin_of(submission, data, names, options, python)
    with nullcontext(out) if out else default_folder(default, origin) as chosen_out:
        rehearsal = Rehearsal(submission, options, chosen_out, python, image=image, fresh=fresh, origin=origin)
        with display.Display() as shown:
            document, _, folder = rehearsal.run(rehearsal.read_data(data, names, shown), shown)
    display.print_result(document, folder)
    if folder != chosen_out:
        print(display.plain(f"The earlier result in {chosen_out} was kept."))
    raise typer.Exit(EXIT_STATUS[document["verdict"]])


@app.command()
def score(
    manifest: Annotated[Path, typer.Argument(help="References: a table, Kaldi text, .trn, NeMo JSON Lines or lines.")],
    predictions: Annotated[Path, typer.Argument(help="In any of those formats. It may be the same file.")],
    name: Named = "track2",
    language: Language = None,
    normalizer: Annotated[
        str | None, typer.Option(metavar="N", help="sapc2, basic, whisper or plain. Default: by the language.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="F", help="csv, kaldi, trn, nemo or lines, if a file does not show which.")
    ] = None,
    partials: Annotated[Path | None, typer.Option(metavar="JSON", help="Pass 2's partial_results.json.")] = None,
    streaming_manifest: Annotated[Path | None, typer.Option(metavar="CSV", help="Ids and speech onsets.")] = None,
    out: Out = None,
) -> None:
    """Score predictions that you already have."""
    # Scoring makes no reference cycles and no matrix products, so the collector and BLAS's threads only cost time.
    gc.disable()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    from asr_scoring.interface import evaluate_files, write_result

    from . import competition, display
    from .results import known_references, run_folder
    from .results.output_folder import Destination

    settings = competition.load(name, language=language, normalizer=normalizer).options.scoring
    streaming = (partials, streaming_manifest) if partials and streaming_manifest else None
    if (partials or streaming_manifest) and not (streaming and settings.traits.streams):
        raise typer.BadParameter("--partials and --streaming-manifest go together, and only with Track 2.")
    destination = Destination(out, default=Path("runs", predictions.stem + "-scored"))
    with display.Display() as shown:
        result = evaluate_files(manifest, predictions, streaming, settings, shown.track, format)
        with destination.writing(outdated=run_folder.RESULT_FILES) as staged:
            document = write_result(result, staged, local=True)
    known_references.note_results(destination.folder)
    known_references.note_references(manifest)
    gc.freeze()  # Or Python would go through it all once more on the way out.
    display.print_result(document, destination.folder)
    raise typer.Exit(EXIT_STATUS[document["verdict"]])


@app.command()
def check(
    submission: Annotated[Path, typer.Argument(help="A folder or zip.")],
    name: Named = "track2",
    data: Data = None,
    language: Language = None,
    python: Python = None,
) -> None:
    """Try a submission in about a minute, and project its time and memory."""
    chosen = _runnable_here("check", name, language)

    from . import assets
    from .local.check import check_submission

    passed = check_submission(submission, chosen, data or assets.DEMO_DATA, python)
    raise typer.Exit(0 if passed else 1)


@app.command()
def bundle(
    name: Named = "track2",
    data: Data = None,
    public_data: PublicData = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("dist"),
) -> None:
    """Build the zip to upload to Codabench, and the workers' private data."""
    from . import assets, display
    from .codabench.bundle import build_bundle

    with display.Display() as shown:
        built = build_bundle(name, data or assets.DEMO_DATA, public_data, out, shown)
    print(display.plain("\n".join(built.lines)))


@app.command()
def publish(
    name: Named = "track2",
    data: Data = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Default: https://www.codabench.org.")] = None,
    to: Annotated[
        str | None, typer.Option(metavar="COMPETITION_URL", help="The competition to update, if it is not found.")
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Make another competition, under this file's new title.")] = False,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change on the server.")] = False,
    draft: Annotated[bool, typer.Option("--draft", help="Keep it private, or take it down.")] = False,
    accept_exposed_queue: Annotated[
        bool, typer.Option("--accept-exposed-queue", help="Publish even if visitors can see the queue's password.")
    ] = False,
    wait: Annotated[
        float, typer.Option(min=0, max=1e8, metavar="SECONDS", help="How long to wait for the starting kit's run.")
    ] = 600,
    public_data: PublicData = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the workers' files go.")] = Path("dist"),
) -> None:
    """Put a competition on Codabench, or update it there. Exit status 1 if something needs your attention."""
    from . import assets
    from .codabench.api.addresses import PUBLIC_SERVER, parse_competition, parse_server
    from .codabench.publishing import command

    address = parse_competition(to) if to else None
    server = parse_server(server) if server else address.server if address else PUBLIC_SERVER
    if address and (new or address.server != server):
        raise typer.BadParameter("--to goes with neither --new nor another --server.")
    data = data or assets.DEMO_DATA
    request = command.Request(
        name, data, public_data, out, server, address, new, yes, dry_run, draft, accept_exposed_queue, wait
    )
    raise typer.Exit(0 if command.publish(request) else 1)


@app.command()
def submit(
    submission: Annotated[Path, typer.Argument(help="A folder, a zip, or a text file of transcripts.")],
    to: Annotated[str, typer.Option(metavar="COMPETITION_URL", help="The competition's address.")],
    team: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: your organization on Codabench, if you have one.")
    ] = None,
    alone: Annotated[bool, typer.Option("--alone", help="Submit for no organization.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Send it even if you have submitted the same files.")] = False,
    wait: Annotated[bool, typer.Option(help="Whether to wait for the verdict.")] = True,
    allow_secret: AllowSecret = None,
) -> None:
    """Upload a submission, wait for its verdict, and put it on the leaderboard."""
    from .codabench import submit as command
    from .codabench.api.addresses import parse_competition

    request = command.Request(submission, parse_competition(to), "" if alone else team, again, wait, allow_secret or [])
    raise typer.Exit(EXIT_STATUS.get(command.submit(request), 0))


@app.command()
def fetch(
    url: Annotated[str, typer.Argument(metavar="COMPETITION_URL", help="The address of a competition of yours.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="It gets a run folder for each submission.")],
) -> None:
    """Download every submission's outputs. Exit status 1 if some are still to come."""
    from . import display
    from .codabench import fetch as command
    from .codabench.api.addresses import parse_competition

    fetched = command.fetch(parse_competition(url), out)
    print("\n".join(map(display.one_line, fetched.lines)))
    raise typer.Exit(1 if fetched.problems or fetched.unfinished else 0)


@app.command()
def rescore(
    runs: Annotated[list[Path], typer.Argument(help="Run folders, or a folder of them.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="A folder with manifest/*.csv. It needs no audio.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="It gets a new folder for each run.")],
    name: Annotated[
        str | None, typer.Option("--competition", metavar="C", help="Default: the settings that each run had.")
    ] = None,
    pages: Annotated[bool, typer.Option("--pages", help="Also write each run's two HTML pages.")] = False,
    to: Annotated[
        str | None, typer.Option(metavar="COMPETITION_URL", help="Write the new scores to this leaderboard.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Score stored runs again, and list what changed. Exit status 2 if some could not be scored."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The work is shared among processes.

    from . import competition, display
    from .rescoring import changes, command
    from .results.run_folder import CHANGES

    chosen, board = competition.load(name) if name else None, None
    if to:
        from .codabench.api.addresses import parse_competition
        from .codabench.board import BoardWriter

        board = BoardWriter(parse_competition(to))
    with display.Display() as shown:
        rescored = command.rescore(runs, data, chosen, out, pages, shown)
    changes.print_changes(rescored.changes)
    print(display.plain(f"Runs written to {out}: {len(rescored.folders):,}. The changes are in {out / CHANGES}."))
    for problem in rescored.problems:
        print(display.one_line(f"Error: {problem}"), file=sys.stderr)
    if rescored.problems:
        raise typer.Exit(2)
    raise typer.Exit(1 if board and not board.write(rescored.folders, yes) else 0)


@app.command()
def image(
    name: Named = "track2",
    base: Annotated[str | None, typer.Option(metavar="IMAGE", help="Default: torch 2.5.0 for CUDA 12.4.")] = None,
) -> None:
    """Build the workers' image, under the competition's docker_image name."""
    from . import competition, display
    from .local.containers.image import build_image

    tag = competition.load(name).image
    build_image(tag, base, display.Display().say)
    print(f"Built {tag}. Push it to a registry that the workers can pull from.")


@app.command()
def doctor(
    name: Named = "track2",
    worker_data: Annotated[
        Path, typer.Option(metavar="DIR", help="The worker's data folder, which is $HOST_DIRECTORY/data.")
    ] = Path("/codabench/data"),
    public_data: Annotated[
        bool, typer.Option("--public-data", help="The bundle holds the data, so this worker needs none.")
    ] = False,
) -> None:
    """Try this machine as a worker, and say what to change. Exit status 1 if it is not ready."""
    chosen = _runnable_here("doctor", name)

    from . import display
    from .doctor.examination import examine

    with display.Display() as shown:
        findings = examine(chosen, None if public_data else worker_data, shown)
    print(findings)
    raise typer.Exit(1 if findings.problems else 0)


@app.command()
def compare(
    run_a: Annotated[Path, typer.Argument(help="A folder written by run or score.")],
    run_b: Annotated[Path, typer.Argument(help="Another, on the same data.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write compare.json and compare.html.")] = None,
) -> None:
    """Say whether B is really better than A."""
    from .results import comparison

    document = comparison.compare(run_a, run_b)
    comparison.show(document)
    if out:
        print(f"Page: {comparison.write(document, out)}")


@app.command()
def rank(
    results: Annotated[
        list[Path], typer.Argument(help="Run folders or a folder of them, Codabench exports, or tables.")
    ],
    teams: Annotated[Path | None, typer.Option(metavar="CSV", help="A table of user,team.")] = None,
    waive: Annotated[
        list[str] | None,
        typer.Option(metavar="SYSTEM", help="Overlook this system's mismatch between passes. Repeatable."),
    ] = None,
    admit: Annotated[
        list[str] | None, typer.Option(metavar="SYSTEM", help="Let this held or late system compete. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="SYSTEM", help="Leave this system out. Repeatable.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--competition", metavar="C", help="Take its `primary`, `rules.max_cer` and `prize`."),
    ] = None,
    prize: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="For the winning teams. Default: the competition's, or 10000.")
    ] = None,
    out: Out = None,
) -> None:
    """Name the winners and draw the Pareto frontier. Exit status 1 if an entry is held for you to judge."""
    from . import competition
    from .results import entries, ranking, ranking_report

    options = competition.load(name).options if name else None
    found, notes = entries.read(results, teams, options.primary if options else None)
    max_cer = options.rules.max_cer if options else None
    amount, currency = ranking.parse_prize(prize or (options.prize or "0" if options else "10000"))
    ranked = ranking.rank(found, waive or [], amount, admit or [], exclude or [], max_cer or None)
    ranking_report.publish(replace(ranked, currency=currency), notes, out, inputs=results)
    raise typer.Exit(1 if ranked.held else 0)


def _runnable_here(command: str, name: str, language: str | None = None) -> "Competition":
    """Call it before importing what runs a model, some of which cannot be imported on Windows."""
    from asr_scoring.interface import InputError

    from . import competition

    chosen = competition.load(name, language=language)
    if sys.platform == "win32" and chosen.options.traits.runs_code:
        raise InputError(
            f"`{command}` runs a model, which asr-challenge cannot do on Windows itself. Install WSL 2 with "
            "`wsl --install`, and install and run asr-challenge there. score, compare, rank and bundle work here."
        )
    return chosen


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except Exception as error:
        if os.environ.get("ASR_CHALLENGE_DEBUG"):
            raise
        from asr_scoring.interface import InputError

        from .display import plain

        message = str(error)
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        elif not isinstance(error, InputError):
            message = f"{error!r}. This is a fault in asr-challenge; ASR_CHALLENGE_DEBUG=1 shows where, for a report."
        print(plain(f"Error: {message}"), file=sys.stderr)
        sys.exit(2)
