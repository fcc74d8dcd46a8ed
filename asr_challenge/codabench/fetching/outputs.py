"""Downloads one submission's outputs. A zip's contents are untrusted: only files of known names are taken from it."""

import re
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from asr_ingestion.interface import LOG, RECORD
from asr_scoring.interface.messages import InputError
from asr_scoring.interface.results import EVIDENCE, NotScored, Result, write_result
from asr_scoring.interface.settings import Kind, Settings

from ... import archives
from ...competition import NAME
from ...store.run import read_run
from ...store.run_folder import TRANSCRIPTS
from ..api import storage
from ..api.connection import Refused, Say
from ..api.replies import FINISHED, Outputs
from ..result_page import read_result_page

MAX_BYTES = 1024 * 2**20  # Of one download, and of one file in it.
_OF_SCORING = ("metrics.json", "scores.json", EVIDENCE, "detailed_results.html")

Chooser = Callable[[str], str | None]  # From a member's name to that of the file that it becomes, if any.


def download_outputs(outputs: Outputs, status: str | None, kind: Kind, folder: Path, say: Say) -> None:
    if status != FINISHED:
        _explain_failure(outputs, kind, folder, say)
        return
    _extract(outputs.scoring_result, lambda name: name if name in _OF_SCORING else _of_a_split(name), folder, say)
    try:
        splits = list(read_run(folder).metrics["splits"])
    except InputError:
        raise InputError("Its scoring output has no metrics.json of asr-challenge's.") from None
    if not all(re.fullmatch(NAME, split) for split in splits):
        raise InputError("Its metrics.json has a split whose name cannot be a file's.")
    if kind.runs_code:
        names = {RECORD, LOG, *(f"{s}.{ending}" for s in splits for ending in ("predict.csv", "partial_results.json"))}
        _extract(outputs.prediction_result, lambda name: name if name in names else None, folder, say)
    elif not any(folder.glob("*.predict.csv")):  # The scoring program of release 0.1.0 stores none.
        _extract(outputs.data_file, _transcripts, folder, say)


def _of_a_split(name: str) -> str | None:
    split = re.sub(r"\.(mismatches|predict)\.csv$", "", name)
    return name if split != name and re.fullmatch(NAME, split) else None


def _transcripts(name: str) -> str | None:
    """At the top, or in the one folder that a zip wraps everything in."""
    return TRANSCRIPTS if re.fullmatch(r"([^/]+/)?transcripts\.txt", name, re.IGNORECASE) else None


def _explain_failure(outputs: Outputs, kind: Kind, folder: Path, say: Say) -> None:
    """Codabench keeps no scoring output of a failed run. Its ingestion output may be files that it shipped itself."""
    shown = read_result_page(outputs.detailed_result, say)
    stage = re.match(r"Stage: (\w+)", shown.lines[0]) if shown.lines else None
    causes = [line for line in shown.lines[1:] if not line.startswith("What to do:")]
    message = "\n".join(causes) if stage else "The worker left no result. See the logs on Codabench."
    failure = NotScored(
        "failed" if shown.verdict == "failed" else "organizer_error", stage[1] if stage else "worker", message
    )
    write_result(Result(Settings(kind=kind.name, metrics=kind.rates), failure=failure), folder, local=False)
    if kind.runs_code:
        try:
            _extract(outputs.prediction_result, lambda name: name if name in (RECORD, LOG) else None, folder, say)
        except InputError as error:
            if not isinstance(error, Refused | _Unreadable):
                raise


class _Unreadable(InputError):
    """A download that is no whole zip."""


def _extract(url: str | None, choose: Chooser, folder: Path, say: Say) -> None:
    if not url:
        raise _Unreadable("Codabench has no output for it.")
    with TemporaryDirectory(dir=folder) as temporary:
        storage.download(url, Path(temporary, "zip"), MAX_BYTES, say)
        try:
            with zipfile.ZipFile(Path(temporary, "zip")) as archive:
                members = sorted(archive.infolist(), key=lambda member: -member.filename.count("/"))
                chosen = {name: member for member in members if (name := choose(member.filename))}
                if sum(member.file_size for member in chosen.values()) > MAX_BYTES:
                    raise _Unreadable(f"Its output unpacks to more than the limit of {MAX_BYTES // 2**20:,} MB.")
                for name, member in chosen.items():
                    with archive.open(member) as packed, (folder / name).open("wb") as file:
                        shutil.copyfileobj(packed, file)
        except _Unreadable:
            raise
        except archives.UNREADABLE:
            raise _Unreadable("Its output is not a whole zip.") from None
