"""The `asr-challenge` command.

data/          a data folder: manifests, audio and onsets
store/         run folders, and safe writing
submission/    a submission's files
prepare/       `prepare`
running/       `run`, `sweep`, `check` and `pack`
codabench/     `bundle`, `publish`, `submit` and `fetch`
doctor/        `doctor`
rescore/       `rescore`
compare/       `compare`
ranking/       `rank`
"""

from pathlib import Path

# Submissions may not write here. It is found from this file, which stays at the top wherever others move.
COMMAND_PACKAGE = Path(__file__).resolve().parent

TOKEN_VARIABLE = "CODABENCH_TOKEN"
