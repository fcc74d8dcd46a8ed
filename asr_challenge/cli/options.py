"""What several commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..competition import Competition

EXIT_STATUS = {"accepted": 0, "rejected": 1, "failed": 1, "organizer_error": 2}

Named = Annotated[
    str, typer.Option("--competition", metavar="C", help="track2, track1, transcripts, or your own file.")
]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder with manifest/*.csv. Default: the demo data.")]
Read = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="A file or folder that the model may read. Repeatable.")
]
Python = Annotated[Path | None, typer.Option(metavar="PATH", help="Run the model with this Python and its packages.")]
Language = Annotated[
    str | None, typer.Option(metavar="L", help="The references' language, as a tag such as vi. Default: English.")
]
Normalizer = Annotated[
    str | None, typer.Option(metavar="N", help="sapc2, basic, whisper or plain. Default: by the language.")
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write. Default: a new folder under runs/.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="A repeatable sample of N from each split.")]
ShowOutput = Annotated[bool, typer.Option("--show-output", help="Show what setup and the model print.")]
PublicData = Annotated[bool, typer.Option("--public-data", help="Put the data, references too, in the zip.")]
Key = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A worker's worker.json, if the competition was published elsewhere."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Answer yes, without being asked.")]
AllowSecret = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Include this file though it has a secret in it. Repeatable.")
]


def runnable_here(command: str, name: str, **flags: str | None) -> "Competition":
    """Call it before importing what runs a model, some of which cannot be imported on Windows."""
    from asr_scoring.interface.messages import InputError

    from .. import competition

    chosen = competition.load(name, **flags)
    if sys.platform == "win32" and chosen.options.traits.runs_code:
        raise InputError(
            f"`{command}` runs a model, which asr-challenge cannot do on Windows itself. Install WSL 2 with "
            "`wsl --install`, and install and run asr-challenge there. The commands that run no model work here."
        )
    return chosen
