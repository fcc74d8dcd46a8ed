"""The commands that run a model."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from .options import (
    EXIT_STATUS,
    AllowSecret,
    Data,
    Language,
    Limit,
    Named,
    Normalizer,
    Out,
    Python,
    Read,
    ShowOutput,
    runnable_here,
)


def run(
    submission: Annotated[
        Path | None, typer.Argument(help="A folder, a zip, or hf:NAME. Default: the starting kit.")
    ] = None,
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
    normalizer: Normalizer = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="One pass with no waiting. Latency is then an estimate.")
    ] = False,
    limit: Limit = None,
    ids: Annotated[str | None, typer.Option(metavar="A,B", help="Only these utterances, with their partials.")] = None,
    variables: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An environment variable. Repeatable.")
    ] = None,
    read: Read = None,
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
    if read and docker:
        raise typer.BadParameter("Like a worker, --docker has none of this computer's files. Leave out --read.")
    if limit and ids is not None:
        raise typer.BadParameter("Give --limit or --ids, not both.")
    chosen = runnable_here("run", name, language=language, normalizer=normalizer)
    if (limit or ids or variables or read) and not chosen.options.traits.runs_code:
        raise typer.BadParameter("--limit, --ids, --set and --read are for a competition that runs a model.")

    from .. import assets, competition, display
    from ..data.dataset import default_splits
    from ..data.selection import Selection
    from ..ranking.copies import KITS_OWN_FILES, kit_digests
    from ..running.rehearsal import Rehearsal, origin_of
    from ..running.replay import print_replays
    from ..running.variables import parse_variables
    from ..running.work_folder import default_folder
    from ..submission.named_model import submission_for

    changes = {key: value for key, value in {"workers": workers, "time_limit": time_limit}.items() if value}
    submission = submission_for(submission or assets.STARTING_KITS / chosen.options.kind, chosen.options.traits)
    default = Path("runs", "-".join(path.resolve().name.removesuffix(".zip") for path in (submission, data) if path))
    data = data or assets.DEMO_DATA
    names = default_splits(data, chosen.phase_splits[-1]) if splits is None else competition.parse_splits(splits)
    options, image = chosen.options_for(names).model_copy(update=changes), chosen.image if docker else None
    selection = Selection(limit, tuple(dict.fromkeys(filter(None, map(str.strip, (ids or "").split(","))))))
    if ids is not None and not selection:
        raise typer.BadParameter("--ids takes the ids of utterances, as in u1,u2.")
    given = parse_variables(variables or [])
    origin = origin_of(submission, data, names, options, python, quick, selection, given, read)
    with nullcontext(out) if out else default_folder(default, origin) as chosen_out:
        rehearsal = Rehearsal(
            submission,
            options,
            chosen_out,
            python,
            image=image,
            fresh=fresh,
            origin=origin,
            quick=quick,
            selection=selection,
            variables=given,
            read=read or (),
            title=chosen.title,
        )
        with display.Display() as shown:
            test_sets = rehearsal.read_data(data, names, shown)
            document, _, folder = rehearsal.run(test_sets, shown)
    if selection.ids:
        print_replays(test_sets, folder)
    display.print_result(document, folder)
    if document["splits"] and document["run"].get("submission") in kit_digests():
        print(f"{KITS_OWN_FILES}, so it could win no prize. Make it your own.")
    if folder != chosen_out:
        print(display.plain(f"The earlier result in {chosen_out} was kept."))
    raise typer.Exit(EXIT_STATUS[document["verdict"]])


def sweep(
    submission: Annotated[Path, typer.Argument(help="A folder or zip.")],
    variables: Annotated[
        list[str], typer.Option("--set", metavar="KEY=A,B,C", help="An environment variable's values. Repeatable.")
    ],
    name: Named = "track2",
    data: Data = None,
    splits: Annotated[str | None, typer.Option(metavar="A,B", help="Default: the last phase's.")] = None,
    limit: Limit = None,
    real_time: Annotated[bool, typer.Option("--real-time", help="Make full runs, and not quick ones.")] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Run every point again, and install everything again.")
    ] = False,
    language: Language = None,
    read: Read = None,
    python: Python = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: runs/<submission>-sweep.")] = None,
) -> None:
    """Run a submission with every combination of settings. Exit status 1 if one of them fails."""
    chosen = runnable_here("sweep", name, language=language)
    if not chosen.options.traits.runs_code:
        raise typer.BadParameter("sweep is for a competition that runs a model.")

    from .. import assets, competition, display
    from ..data.dataset import default_splits
    from ..data.selection import Selection
    from ..ranking import sweep_report
    from ..running import sweep as command
    from ..running.rehearsal import Rehearsal
    from ..running.variables import parse_grid

    data, out = data or assets.DEMO_DATA, out or Path("runs", f"{submission.resolve().name.removesuffix('.zip')}-sweep")
    names = default_splits(data, chosen.phase_splits[-1]) if splits is None else competition.parse_splits(splits)
    base = Rehearsal(
        submission,
        chosen.options_for(names),
        out,
        python,
        fresh=fresh,
        quick=not real_time,
        selection=Selection(limit),
        read=read or (),
        title=chosen.title,
    )
    with display.Display() as shown:
        points = command.sweep(base, parse_grid(variables), data, names, shown)
    about = {"Competition": chosen.title, "Run": submission.resolve().name, "Data": data.resolve().name}
    sweep_report.publish(points, chosen.options.traits, out, about)
    raise typer.Exit(0 if all(point.run.metrics["splits"] for point in points) else 1)


def check(
    submission: Annotated[Path, typer.Argument(help="A folder, a zip, or hf:NAME.")],
    name: Named = "track2",
    data: Data = None,
    language: Language = None,
    python: Python = None,
    show_output: ShowOutput = False,
    allow_secret: AllowSecret = None,
) -> None:
    """Try a submission as a worker would get it, in about a minute, and project its time and memory."""
    chosen = runnable_here("check", name, language=language)

    from .. import assets
    from ..running.check import Request, check_submission
    from ..submission.named_model import submission_for

    submission = submission_for(submission, chosen.options.traits)
    request = Request(submission, chosen, data or assets.DEMO_DATA, python, allow_secret or [], show_output)
    raise typer.Exit(0 if check_submission(request) else 1)


def pack(
    submission: Annotated[Path, typer.Argument(help="A folder, or hf:NAME.")],
    out: Annotated[Path | None, typer.Option(metavar="ZIP", help="Default: dist/<submission>.zip.")] = None,
    name: Named = "track2",
    data: Data = None,
    language: Language = None,
    python: Python = None,
    show_output: ShowOutput = False,
    allow_secret: AllowSecret = None,
) -> None:
    """Make the zip to upload, if it passes `check`."""
    chosen = runnable_here("pack", name, language=language)

    from .. import assets
    from ..running.check import Request, check_submission
    from ..submission.named_model import submission_for

    submission = submission_for(submission, chosen.options.traits)
    request = Request(submission, chosen, data or assets.DEMO_DATA, python, allow_secret or [], show_output)
    target = out or Path("dist", f"{submission.resolve().name.removesuffix('.zip')}.zip")
    raise typer.Exit(0 if check_submission(request, keep_as=target) else 1)
