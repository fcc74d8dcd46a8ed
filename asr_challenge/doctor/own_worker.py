"""Whether our own worker's folder is up to date, and opens the competition's record and its queue."""

from pathlib import Path

from asr_scoring.interface.messages import InputError
from asr_scoring.interface.settings import __version__

from ..codabench import broker
from ..codabench.record.access import folder_for, read_access
from ..codabench.record.notes import Plan
from ..codabench.record.shared import Record
from ..codabench.worker_folder import DATA
from ..store.ledger import WORKER_DATA_LEDGER, digest
from .findings import Findings

_COPY_AGAIN = "Copy the worker's folder again from where `asr-challenge publish` wrote it, and run its install.sh."


def check(folder: Path, findings: Findings) -> None:
    access = read_access(folder)
    try:
        book = Record(access, folder_for(access.address) / "record", lambda _: None).sync()
        if not book.plans:
            raise InputError(f"This key opens no settings of {access.address.url}. {_COPY_AGAIN}")
        findings.ok("Worker", f"It can read the record of {access.address.url}.")
        check_against(book.plan, folder / DATA, findings)
    except InputError as error:
        findings.problem("Worker", str(error))
    try:
        with broker.connected(access.broker_url):
            findings.ok("Worker", "It can reach the competition's queue.")
    except broker.BrokerError as error:
        findings.problem("Worker", str(error))


def check_against(plan: Plan, data: Path, findings: Findings) -> None:
    if plan.version != __version__:
        findings.problem("Worker", f"It has asr-challenge {__version__}, and needs {plan.version}. {_COPY_AGAIN}")
    ledger = data / plan.data_folder / WORKER_DATA_LEDGER
    if not ledger.is_file() or digest(ledger) != plan.data_digest:
        findings.problem("Data", f"{ledger.parent} is not the data that was last published. {_COPY_AGAIN}")
