"""The one thing to do about a result. Words in backticks are commands."""

from ..documents import Metrics
from ..result import NotScored

_READ_THE_LOG = "submission.log, beside this page, has all that it printed."
_AFTER_A_HOSTED_FAILURE = {
    "submission": "Mend the zip as this says, and submit it again. `asr-challenge pack` makes a zip and checks it.",
    "setup": "Run `asr-challenge check` on the submission, with --show-output, to see what setup.sh and pip print.",
    "trial": "Run `asr-challenge check` on it. That loads the model as a worker does, and shows the whole error.",
    "pass2": (
        "Stream your own data to the model with `asr-challenge run`, which shows what it prints and raises. "
        "Try long clips and silence too."
    ),
    "pass1": (
        "Run the model on your own data with `asr-challenge run`, which shows what it prints and raises. "
        "`asr-challenge check` projects its time and memory."
    ),
    "ingestion": (
        "Run it with `asr-challenge run --docker`, and watch its memory, disk space and processes. "
        "If they stay modest, tell the organizers."
    ),
    "predictions": "Correct the file as this says, and submit it again.",
    "phase": "The competition's pages have its dates and limits. If you think that this is wrong, tell the organizers.",
    "cancelled": "Submit it again, if you want it to be run.",
}
_AFTER_A_LOCAL_FAILURE = {
    "setup": f"Mend setup.sh or requirements.txt, and give the same command again. {_READ_THE_LOG}",
    "trial": f"Mend model.py, and give the same command again. {_READ_THE_LOG}",
    "pass2": f"Mend the model, and try it on one utterance by adding `--ids` and its id. {_READ_THE_LOG}",
    "pass1": f"Mend the model, and try it on a few utterances by adding `--limit 10`. {_READ_THE_LOG}",
}


def after_a_failure(failure: NotScored, local: bool) -> str:
    if local and failure.verdict == "failed":
        return _AFTER_A_LOCAL_FAILURE.get(failure.stage, "Mend it as this says, and give the same command again.")
    if local:
        return "The fault is in the data or on this computer. Mend it, and give the same command again."
    step = "Send the organizers the address of this page, and submit again once they have mended it."
    if failure.verdict == "failed":
        step = _AFTER_A_HOSTED_FAILURE.get(failure.stage, "Mend this, and submit again.")
    return f"{step} A failed submission does not count against your limit on submissions."


def after_scoring(document: Metrics, local: bool) -> str:
    """Empty where the reasons for a rejection say it, and on a public page that may not count the errors."""
    ranked = [document["splits"][name] for name in document["summary"]["splits"]]
    if document["run"]["disturbed"]:
        return "Run it again on an idle machine. This latency says little about the model." if local else ""
    if document["reasons"]:
        return ""
    if advice := ranked[-1].get("advice"):
        return advice
    errors = {
        "wrong words. The commonest confusions are under Accuracy": sum(each["substitutions"] for each in ranked),
        "missing words. Look for outputs that are empty or stop early": sum(each["deletions"] for each in ranked),
        "extra words. Look for outputs that repeat themselves or run on": sum(each["insertions"] for each in ranked),
    }
    if not local or not any(errors.values()):
        return ""
    kind = max(errors, key=errors.__getitem__)
    return f"The largest share of the errors, {errors[kind] / sum(errors.values()):.0%}, is {kind}."
