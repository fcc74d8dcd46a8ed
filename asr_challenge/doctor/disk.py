"""Whether there is room for a submission, which is on the disk several times over while it runs."""

from .findings import Findings

LEAST_GB = 5  # One install of torch takes about this much.
ENOUGH_GB = 50  # Three copies of the largest upload that Codabench's usual quota of 15 GB allows, and that install.
_WHY = "since it is unpacked, copied to run, and copied once more for Pass 2."


def check(place: str, free_bytes: int, findings: Findings) -> None:
    free_gb = free_bytes / 10**9
    fact = f"{place} has {free_gb:,.1f} GB free."
    if free_gb < LEAST_GB:
        findings.problem("Disk", f"{fact} Make room: a large submission can need {ENOUGH_GB} GB, {_WHY}")
    elif free_gb < ENOUGH_GB:
        findings.note("Disk", f"{fact} A large submission can need {ENOUGH_GB} GB, {_WHY}")
    else:
        findings.ok("Disk", fact)
