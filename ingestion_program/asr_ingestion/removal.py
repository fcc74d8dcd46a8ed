"""Deletes a file or folder, in whatever state a submission has left it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def remove(path: Path) -> bool:
    """Whether it is gone. Links are not followed, and folders that were made unreadable are opened up."""
    with suppress(OSError, RecursionError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            path.chmod(0o700)
            for parent, folders, _ in os.walk(path):
                for folder in (os.path.join(parent, name) for name in folders):
                    if not os.path.islink(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                        os.chmod(folder, 0o700)
            shutil.rmtree(path)
    return not os.path.lexists(path)
