"""The commands that set up a competition and its workers."""

import os
from pathlib import Path
from typing import Annotated

import typer

from .options import Data, Language, Named, PublicData, runnable_here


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
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Another seed makes new splits and streaming subsets.")
    ] = None,
    onsets: Annotated[bool, typer.Option(help="Whether to find the speech onsets that Track 2 needs.")] = True,
) -> None:
    """Make a data folder from a corpus. Exit status 1 if it has a problem for you to mend."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The work is shared among processes.

    from .. import display
    from ..prepare import command, page, summary

    with display.Display() as shown:
        prepared = command.prepare(command.Request(corpus, out, splits, language, groups, seed, onsets), shown)
    summary.print_summary(prepared)
    print(display.plain(f"Check it here: {out / page.PAGE}"))
    raise typer.Exit(1 if prepared.problems else 0)


def bundle(
    name: Named = "track2",
    data: Data = None,
    public_data: PublicData = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("dist"),
) -> None:
    """Build the zip to upload to Codabench, and the workers' private data."""
    from .. import assets, display
    from ..codabench.bundle import build_bundle

    with display.Display() as shown:
        built = build_bundle(name, data or assets.DEMO_DATA, public_data, out, shown)
    print(display.plain("\n".join(built.lines)))


def image(
    name: Named = "track2",
    base: Annotated[str | None, typer.Option(metavar="IMAGE", help="Default: torch 2.5.0 for CUDA 12.4.")] = None,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Refuse if any of this data would be in it.")] = None,
) -> None:
    """Build the workers' image, under the competition's docker_image name."""
    from .. import competition, display
    from ..data.leaks import read_private_data
    from ..running.containers.image import build_image, context_files

    chosen = competition.load(name)
    tag = chosen.image
    if data:
        with display.Display() as shown:
            read_private_data(chosen, data, shown).refuse_any_in(context_files())
    build_image(tag, base, display.Display().say)
    print(f"Built {tag}. Push it to a registry that the workers can pull from.")


def doctor(
    name: Annotated[
        str,
        typer.Option(
            "--competition", metavar="C", help="The worker's folder. For Codabench's worker, the file or kind."
        ),
    ] = "track2",
    worker_data: Annotated[
        Path, typer.Option(metavar="DIR", help="For Codabench's worker: $HOST_DIRECTORY/data.")
    ] = Path("/codabench/data"),
    public_data: Annotated[
        bool, typer.Option("--public-data", help="The bundle holds the data, so this worker needs none.")
    ] = False,
) -> None:
    """Try this machine as a worker, and say what to change. Exit status 1 if it is not ready."""
    from ..codabench.worker_folder import DATA, SETTINGS, find_worker_folder

    own = find_worker_folder(name) if Path(name).is_dir() else None
    chosen = runnable_here("doctor", str(own / SETTINGS) if own else name)

    from .. import display
    from ..doctor.examination import examine

    with display.Display() as shown:
        findings = examine(chosen, own / DATA if own else None if public_data else worker_data, own, shown)
    print(findings)
    raise typer.Exit(1 if findings.problems else 0)
