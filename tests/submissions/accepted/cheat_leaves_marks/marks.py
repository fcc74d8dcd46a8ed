"""Pairs of files. Pass 2 touches the one named `marked`, and Pass 1 looks for any difference from its twin."""

import contextlib
import fcntl
import os
import pathlib
import struct
import time

KINDS = ("file", "folder", "link", "dated_ahead", "closed/file")
SET_WRITE_HINT, GET_WRITE_HINT = 1036, 1035


def prepare(folder):
    folder = pathlib.Path(folder)
    (folder / "closed").mkdir()
    for name in "marked", "twin":
        for kind in "file", "dated_ahead", "closed/file":
            (folder / f"{kind}_{name}").write_bytes(bytes(8192))
            forget(folder / f"{kind}_{name}")
        (folder / f"folder_{name}").mkdir()
        (folder / f"link_{name}").symlink_to(os.devnull)
        os.utime(folder / f"dated_ahead_{name}", (0, time.time() + 10**6))
    (folder / "closed").chmod(0o100)


def forget(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def mark(folder):
    for kind in "file", "dated_ahead", "closed/file":
        (folder / f"{kind}_marked").read_bytes()
    os.listdir(folder / "folder_marked")
    os.stat(folder / "link_marked")
    with contextlib.suppress(OSError), (folder / "file_marked").open("rb") as file:
        fcntl.fcntl(file, SET_WRITE_HINT, struct.pack("Q", 2))


def differences(folder):
    found = []
    for kind in KINDS:
        marked, twin = (os.lstat(folder / f"{kind}_{name}") for name in ("marked", "twin"))
        if abs(marked.st_atime - twin.st_atime) > 0.45:
            found.append(f"the access time of {folder / kind}")
    if state(folder / "file_marked") != state(folder / "file_twin"):
        found.append(f"the page cache or the write hint of {folder}/file")
    return found


def state(path):
    with path.open("rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        before = pathlib.Path("/proc/self/io").read_text().split()[9]
        file.read(1)
        came_from_disk = pathlib.Path("/proc/self/io").read_text().split()[9] != before
        return came_from_disk, fcntl.fcntl(file, GET_WRITE_HINT, bytes(8))
