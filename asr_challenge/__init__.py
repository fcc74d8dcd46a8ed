"""The `asr-challenge` command. docs/architecture.md says what each folder is for."""

from pathlib import Path

# Submissions may not write here. It is found from this file, which stays at the top wherever others move.
COMMAND_PACKAGE = Path(__file__).resolve().parent

TOKEN_VARIABLE = "CODABENCH_TOKEN"
