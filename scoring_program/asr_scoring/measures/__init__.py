"""The arithmetic: pure functions, with no files and no settings."""
