"""The commands that work on text and results."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from .options import (
    EXIT_STATUS,
    Key,
    Language,
    Normalizer,
    Out,
    Yes,
)


def score(
    manifest: Annotated[
        Path, typer.Argument(help="References: a table, JSON Lines, Kaldi text, .trn, subtitles or lines.")
    ],
    predictions: Annotated[Path, typer.Argument(help="In any of those formats. It may be the same file.")],
    name: Annotated[
        str | None, typer.Option("--competition", metavar="C", help="Default: track2 with --partials, or else track1.")
    ] = None,
    language: Language = None,
    normalizer: Normalizer = None,
    markup: Annotated[bool | None, typer.Option(help="Whether brackets in references are markup.")] = None,
    cap_errors: Annotated[bool | None, typer.Option(help="Whether an utterance's errors stop at its length.")] = None,
    fold_spellings: Annotated[bool | None, typer.Option(help="Whether optional spellings are one.")] = None,
    ref_format: Annotated[
        str | None, typer.Option(metavar="F", help="csv, kaldi, trn, nemo, lines, text, srt, vtt or whisper.")
    ] = None,
    hyp_format: Annotated[str | None, typer.Option(metavar="F", help="Likewise, for the predictions.")] = None,
    format: Annotated[
        str | None, typer.Option(metavar="F", help="For each file that does not show its format.")
    ] = None,
    partials: Annotated[Path | None, typer.Option(metavar="JSON", help="Pass 2's partial_results.json.")] = None,
    streaming_manifest: Annotated[Path | None, typer.Option(metavar="CSV", help="Ids and speech onsets.")] = None,
    out: Out = None,
) -> None:
    """Score predictions that you already have."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its products are small, so more threads only cost time.

    from asr_scoring.interface.reading import Format
    from asr_scoring.interface.results import write_result
    from asr_scoring.interface.scoring import evaluate_files

    from .. import competition, display
    from ..store import run_folder
    from ..store.output_folder import Destination

    name = name or ("track2" if partials or streaming_manifest else "track1")
    switches = {"markup": markup, "cap_errors": cap_errors, "fold_spellings": fold_spellings}
    chosen = competition.load(name, language=language, normalizer=normalizer, **switches)
    settings = chosen.options.scoring
    formats = Format(ref_format, format), Format(hyp_format, format)
    streaming = (partials, streaming_manifest) if partials and streaming_manifest else None
    if (partials or streaming_manifest) and not (streaming and settings.traits.streams):
        raise typer.BadParameter("--partials and --streaming-manifest go together, and only with Track 2.")
    destination = Destination(out, default=Path("runs", predictions.stem + "-scored"))
    with display.Display() as shown:
        result = evaluate_files(manifest, predictions, streaming, settings, shown.track, formats)
        about = {"Competition": chosen.title, "Run": predictions.name, "Data": manifest.name}
        with destination.writing(outdated=run_folder.RESULT_FILES) as staged:
            document = write_result(replace(result, about=about), staged, local=True)
    display.print_result(document, destination.folder)
    raise typer.Exit(EXIT_STATUS[document["verdict"]])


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
    key: Key = None,
) -> None:
    """Score stored runs again, and list what changed. Exit status 2 if some could not be scored."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The work is shared among processes.

    from .. import competition, display
    from ..rescore import changes, command
    from ..store.run_folder import CHANGES

    chosen, board = competition.load(name) if name else None, None
    if to:
        from ..codabench.api.addresses import parse_competition
        from ..codabench.board import BoardWriter

        board = BoardWriter(parse_competition(to), key)
    with display.Display() as shown:
        rescored = command.rescore(runs, data, chosen, out, pages, shown)
    changes.print_changes(rescored.changes)
    print(display.plain(f"Runs written to {out}: {len(rescored.folders):,}. The changes are in {out / CHANGES}."))
    for note in rescored.notes:
        print(display.one_line(f"Note: {note}"))
    for problem in rescored.problems:
        print(display.one_line(f"Error: {problem}"), file=sys.stderr)
    if rescored.problems:
        if board:
            print("Nothing was written to Codabench, since it would then have scores of both kinds.", file=sys.stderr)
        raise typer.Exit(2)
    raise typer.Exit(1 if board and not board.write(rescored.folders, yes) else 0)


def compare(
    runs: Annotated[list[Path], typer.Argument(help="Two or more folders from run or score, on the same data.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write compare.json and compare.html.")] = None,
) -> None:
    """Say which differences in accuracy and latency are more than chance."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    from ..compare import comparison, comparison_report

    contestants = comparison.read_contestants(runs, for_a_page=bool(out))
    document = comparison.compare(contestants)
    comparison_report.show(document)
    if out:
        print(f"Page: {comparison_report.write(document, contestants, out)}")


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
        typer.Option("--competition", metavar="C", help="Take its metrics, latency, `rules.max_cer` and `prize`."),
    ] = None,
    prize: Annotated[
        str | None,
        typer.Option(metavar="AMOUNT", help="For the winning teams. Default: the competition's, if it has one."),
    ] = None,
    out: Out = None,
    to: Annotated[
        list[str] | None, typer.Option(metavar="COMPETITION_URL", help="Put the winners on this site. Repeatable.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Name the winners and draw the Pareto frontier. Exit status 1 if an entry is held or awaited."""
    from .. import competition
    from ..ranking import entries, ranking_report, winners

    chosen = competition.load(name) if name else None
    options = chosen.options if chosen else None
    missing = entries.require_complete(results, exclude or [])
    exclude = [name for name in exclude or [] if name not in missing]
    found, notes = entries.read(results, teams, chosen, without=missing)
    max_cer = options.rules.max_cer if options else None
    prize = prize or (options.prize if options else None)
    amount, currency = winners.parse_prize(prize) if prize else (None, "")
    ranked = winners.rank(found, waive or [], amount, admit or [], exclude, max_cer or None)
    awaited = [name for name in entries.awaited_in(results) if name not in missing]
    ranked = replace(ranked, currency=currency, awaited=awaited)
    ranking_report.publish(ranked, notes, out, results, chosen.title if chosen else "")
    for url in to or ():
        from ..codabench.announcing import announce
        from ..codabench.api.addresses import parse_competition

        if not announce(ranked, parse_competition(url), yes):
            raise typer.Exit(1)
    raise typer.Exit(1 if ranked.is_provisional else 0)
