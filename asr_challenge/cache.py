"""The user's folders for what outlasts a command."""

import os
from pathlib import Path


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "asr-challenge"


def temporary_folders() -> Path:
    return cache() / "temporary"


def state_folder() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".local/state")
    return state.resolve() / "asr-challenge"
