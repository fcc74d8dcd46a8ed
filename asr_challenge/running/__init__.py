"""Running a submission on the user's own computer: `run`, `sweep`, `check` and `pack`."""
