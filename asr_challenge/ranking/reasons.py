"""Why an entry is not ranked, in a sentence that may be published. A run's own messages may name test utterances."""

from ..store.run import StoredRun
from .entry import Entry

_WHEN = {
    "submission": "because its upload was refused",
    "setup": "while its packages were being installed",
    "trial": "while its model was being loaded and tried",
    "pass2": "in the streaming pass",
    "pass1": "in the batch pass",
    "predictions": "because its transcripts could not be read",
    "phase": "because it was outside the phase's dates or limits",
    "cancelled": "because it was cancelled",
}
_SENTENCES = {
    "An estimate from a quick run": "It is a quick run, whose latency is only an estimate.",
    "Run on only part of the data": "It was run on only part of the data.",
    "Without latency": "It has no latency, which this track ranks by.",
    "Not scored": "It has no score, so its run failed or has yet to finish.",
    "Rejected": "It broke one of the rejection rules.",
    "Disturbed by a busy machine": "The machine was busy while it was timed, so its latency is not its own.",
    "Excluded": "The organizers excluded it.",
}


def fault_of(run: StoredRun) -> str:
    """Empty for a run that was accepted."""
    reasons = run.metrics["reasons"]
    if run.metrics["verdict"] == "organizer_error":
        return "It could not be run, through no fault of its own."
    if run.metrics["verdict"] == "failed":
        return f"Its run failed {_WHEN.get(reasons[0].get('stage', ''), 'before it could be scored')}."
    broken = {reason.get("rule") for reason in reasons}
    return " ".join(
        f"It broke the rule {rule.name}: {rule.description.format(setting)}"
        for rule, setting in run.settings.rules.switched_on(streaming=True)
        if rule.name in broken
    )


def reason_for(entry: Entry, cause: str) -> str:
    """`cause` is from winners.why_left_out."""
    if cause in ("Not scored", "Rejected") and entry.fault:
        return entry.fault
    return _SENTENCES.get(cause, f"{cause.removesuffix('.')}.")
