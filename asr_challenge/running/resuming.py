"""Whether an interrupted local run may go on where it stopped. It must never end as half one model and half another."""

import json

from asr_ingestion.interface import (
    RECORD,
    remove,
)

from .work_folder import Work


def begin(parts: dict[str, str], work: Work, fresh: bool) -> str:
    """Keeps the work so far, or discards it. `parts` is the run's fingerprint. Returns what to tell the user."""
    message = ""
    if work.has_progress and not fresh:
        if not (change := _change(parts, work)):
            return "Resuming the interrupted run."
        message = f"Starting again, since {change}."
    remove(work.res)
    work.fingerprint.write_text(json.dumps(parts), encoding="utf-8")
    return message


def _change(parts: dict[str, str], work: Work) -> str:
    try:
        before = json.loads(work.fingerprint.read_bytes())
        if (work.res / RECORD).exists() and json.loads((work.res / RECORD).read_bytes())["status"] != "completed":
            return "the last attempt failed"
    except (OSError, ValueError):
        return "the interrupted run left no whole record of what it ran"
    return next((f"{name} has changed" for name in parts | before if parts.get(name) != before.get(name)), "")
