"""Runs a submission and records what it says, and when. It uses the standard library alone, and never sees a reference.

stages/       setup and the trial, Pass 2 and Pass 1; the clock
sandbox/      what a submission may do, and the processes that hold it to that
machine/      what the machine has, and who is using it
untrusted/    the only code of ours that runs in the submission's process
"""

from pathlib import Path

# Submissions may not write here. It is found from this file, which stays at the top wherever others move.
INGESTION_PACKAGE = Path(__file__).resolve().parent
