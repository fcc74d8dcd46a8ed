"""The command line. Each command imports what it needs, so that --help and `score` start quickly."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from ..cache import temporary_folders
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
    *(server.publish, server.worker, server.status, server.fetch, results.rescore, results.rank),
):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from asr_scoring.interface.settings import __version__

        print(f"asr-challenge {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # The commands make many objects and few cycles. Looking for those, as Python also does on exit, is mostly waste.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Under nohup it is ignored.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        with ExitStack() as at_exit:
            if os.path.expanduser("~") == "~":  # As for a container's user who has no name.
                os.environ["HOME"] = at_exit.enter_context(TemporaryDirectory(prefix="asr-challenge-home-"))
            if any(temporary_folders().glob("*")):
                from ..store.temporary import clear_abandoned_folders

                clear_abandoned_folders()
            app()
    except Exception as error:
        if os.environ.get("ASR_CHALLENGE_DEBUG"):
            raise
        from asr_scoring.interface.messages import InputError

        from ..display import plain

        message = str(error)
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        elif not isinstance(error, InputError):
            message = f"{error!r}. This is a fault in asr-challenge; ASR_CHALLENGE_DEBUG=1 shows where, for a report."
        print(plain(f"Error: {message}"), file=sys.stderr)
        sys.exit(2)
