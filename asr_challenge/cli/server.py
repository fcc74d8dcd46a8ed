"""The commands that talk to a Codabench server."""

from pathlib import Path
from typing import Annotated

import typer

from .options import EXIT_STATUS, AllowSecret, Data, Key, Named, PublicData, Yes, runnable_here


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
        bool, typer.Option("--accept-exposed-queue", help="Publish on Codabench's own worker, at its risks.")
    ] = False,
    wait: Annotated[
        float, typer.Option(min=0, max=1e8, metavar="SECONDS", help="How long to wait for the starting kit's run.")
    ] = 600,
    public_data: PublicData = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the workers' files go.")] = Path("dist"),
    key: Key = None,
) -> None:
    """Put a competition on Codabench, or update it there. Exit status 1 if something needs your attention."""
    from ..codabench.api.addresses import PUBLIC_SERVER, parse_competition, parse_server
    from ..codabench.publishing import command

    address = parse_competition(to) if to else None
    server = parse_server(server) if server else address.server if address else PUBLIC_SERVER
    if address and (new or address.server != server):
        raise typer.BadParameter("--to goes with neither --new nor another --server.")
    request = command.Request(
        name, data, public_data, out, server, address, new, yes, dry_run, draft, accept_exposed_queue, wait, key
    )
    raise typer.Exit(0 if command.publish(request) else 1)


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
    from ..codabench import submit as command
    from ..codabench.api.addresses import parse_competition

    request = command.Request(submission, parse_competition(to), "" if alone else team, again, wait, allow_secret or [])
    raise typer.Exit(EXIT_STATUS.get(command.submit(request), 0))


def fetch(
    url: Annotated[str, typer.Argument(metavar="COMPETITION_URL", help="The address of a competition of yours.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="It gets a run folder for each submission.")],
    key: Key = None,
) -> None:
    """Download every submission's outputs. Exit status 1 if some are still to come."""
    from .. import display
    from ..codabench.api.addresses import parse_competition
    from ..codabench.fetching import command

    fetched = command.fetch(parse_competition(url), out, key)
    print("\n".join(map(display.one_line, fetched.lines)))
    raise typer.Exit(1 if fetched.problems or fetched.unfinished else 0)


def status(
    url: Annotated[str, typer.Argument(metavar="COMPETITION_URL", help="The address of a competition of yours.")],
    repair: Annotated[bool, typer.Option("--repair", help="Mend what can be mended, after asking.")] = False,
    again: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Repair, and also repeat this failed run. Repeatable.")
    ] = None,
    yes: Yes = False,
    key: Key = None,
) -> None:
    """Show the workers, the backlog and what has gone wrong. Exit status 1 if something needs your attention."""
    from ..codabench import status as command
    from ..codabench.api.addresses import parse_competition

    raise typer.Exit(0 if command.status(parse_competition(url), key, repair, again or [], yes) else 1)


def worker(
    name: Annotated[
        str | None,
        typer.Option("--competition", metavar="C", help="The folder that `publish` wrote for it. Default: this one."),
    ] = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="End when nothing is waiting, or with exit status 1 at a failure.")
    ] = False,
) -> None:
    """Run a competition's submissions on this machine."""
    from asr_scoring.interface.messages import InputError

    from ..codabench.worker_folder import SETTINGS, find_worker_folder

    if not (folder := find_worker_folder(name)):
        raise InputError("Give --competition the folder that `asr-challenge publish` wrote, such as dist/mine_worker.")
    runnable_here("worker", str(folder / SETTINGS))

    from ..worker.command import serve

    raise typer.Exit(0 if serve(folder, until_idle) else 1)
