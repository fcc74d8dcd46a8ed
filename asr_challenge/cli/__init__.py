"""The command line. Each command imports what it needs, so that --help and `score` start quickly."""

import io
import os
import signal
import sys

import typer

from . import models, organizing, results, server

app = typer.Typer(
    help="Run and score speech-recognition challenges. Exit status: 0 accepted, 1 rejected or failed, 2 bad input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _command in (
    *(models.run, models.sweep, models.check, models.pack, server.submit),
    *(results.score, results.compare),
    *(organizing.prepare, organizing.bundle, organizing.image, organizing.doctor),
    *(server.publish, server.fetch, results.rescore, results.rank),
):
    app.command()(_command)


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

        from ..display import plain

        message = str(error)
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        elif not isinstance(error, InputError):
            message = f"{error!r}. This is a fault in asr-challenge; ASR_CHALLENGE_DEBUG=1 shows where, for a report."
        print(plain(f"Error: {message}"), file=sys.stderr)
        sys.exit(2)
