"""The `asr-challenge` command.

data/         corpora, manifests, audio, splits and onsets
prepare/      `prepare`
local/        `run`, `sweep`, `check` and `pack`
codabench/    `bundle`, `publish`, `submit` and `fetch`
doctor/       `doctor`
rescoring/    `rescore`
results/      run folders, `compare` and `rank`
"""

from pathlib import Path

# Submissions may not write here. It is found from this file, which stays at the top wherever others move.
COMMAND_PACKAGE = Path(__file__).resolve().parent

TOKEN_VARIABLE = "CODABENCH_TOKEN"
