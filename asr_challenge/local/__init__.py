"""Running a submission on the user's own computer: `run` and `check`."""
