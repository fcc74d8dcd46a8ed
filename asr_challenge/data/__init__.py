"""A user's data folder: its manifests and its audio."""
