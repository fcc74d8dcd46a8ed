"""Code that runs in the submission's process. The submission can change all of it, so nothing relies on it."""
