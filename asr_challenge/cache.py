"""The user's cache folder."""

import os
from pathlib import Path


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "asr-challenge"


def temporary_folders() -> Path:
    return cache() / "temporary"
