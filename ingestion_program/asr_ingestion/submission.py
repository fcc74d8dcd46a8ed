"""Makes the run's own copy of a submitted folder or zip."""

import errno
import hashlib
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from .failures import RunFailure

MAX_FILES = 200_000
MAX_BYTES = 50 * 2**30
MAX_EXPANSION = 100  # Times the zip's own size, once past ALWAYS_ALLOWED_BYTES.
ALWAYS_ALLOWED_BYTES = 100 * 2**20
_CLUTTER = {"__MACOSX", "__pycache__", ".git", ".DS_Store"}


class Chosen(NamedTuple):
    """What of a folder is submitted, by names within it."""

    files: Collection[str]
    links: Mapping[str, str]  # With their targets. Following one here, unconfined, could fetch the references.


def unpack(source: Path, target: Path, chosen: Chosen | None = None) -> None:
    """Without `chosen`, all of a folder is taken."""
    target.mkdir(parents=True)
    try:
        if source.is_dir():
            _copy(source, target, chosen or all_of(source))
        else:
            _unzip(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise _refusal("It is neither a folder nor a whole zip without a password.", str(error)) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # The disk's fault, and not the submission's.
        raise _refusal(f"It cannot be copied: {error.strerror}.", str(error)) from None
    for name in "metadata", "metadata.yaml":
        if (path := target / name).is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if re.search(rb"\bcommand\W*:", file.read(2**20)):
                    raise _refusal(f"It has its own command, which is not allowed. Remove the file {name}.")


def prepare_code(folder: Path) -> None:
    """Brings model.py to the top, and rids setup.sh of Notepad's line ends, which bash would take for commands."""
    entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    if len(entries) == 1 and not entries[0].is_symlink() and (entries[0] / "model.py").is_file():
        wrapper = folder.rename(folder.with_name("wrapper"))
        (wrapper / entries[0].name).rename(folder)
    if not (folder / "model.py").is_file():
        raise _refusal("It has no model.py at its top. Zip the folder's contents, or that one folder alone.")
    script = folder / "setup.sh"
    if script.is_file() and not script.is_symlink():
        data = script.read_bytes()
        if data.startswith(b"\xef\xbb\xbf") or data.partition(b"\n")[0].endswith(b"\r"):
            script.write_bytes(data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))


def all_of(folder: Path) -> Chosen:
    paths = {path.relative_to(folder).as_posix(): path for path in _walk(folder)}
    links = {name: os.readlink(path) for name, path in paths.items() if path.is_symlink()}
    return Chosen([name for name, path in paths.items() if name not in links and path.is_file()], links)


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name not in _CLUTTER:
            yield from _walk(path) if path.is_dir() and not path.is_symlink() else [path]


def file_digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    digests = {}
    for name in names:
        with open(os.path.join(folder, name), "rb", buffering=0) as file:
            digests[name] = digest_of_file(file)
    return digests


def digest_of_file(file: IO[bytes]) -> str:
    """hashlib.file_digest clears a large buffer for each file, which takes longer than hashing a small one."""
    digest = hashlib.sha256()
    while data := file.read(2**16):
        digest.update(data)
    return digest.hexdigest()


def digest_of(contents: Mapping[str, str]) -> str:
    """Names a submission, from the name and the digest of each of its files."""
    return hashlib.sha256(ascii(sorted(contents.items())).encode()).hexdigest()[:16]


def _refusal(cause: str, detail: str = "") -> RunFailure:
    return RunFailure("submission", f"The submission was refused. {cause}", detail)


def _copy(source: Path, target: Path, chosen: Chosen) -> None:
    for folder in set(map(os.path.dirname, (*chosen.files, *chosen.links))):
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in chosen.files:
        with open(f"{source}/{name}", "rb", buffering=0) as file:
            _write(file, f"{target}/{name}")
    for name, destination in chosen.links.items():
        (target / name).symlink_to(destination)


def _unzip(source: Path, target: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        if len(members) > MAX_FILES:
            raise _refusal(f"The zip has more than {MAX_FILES:,} files.")
        if size > min(MAX_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * source.stat().st_size)):
            raise _refusal(
                f"The zip expands to {size / 2**20:,.0f} MB; the limit is {MAX_EXPANSION} times its own size, "
                f"and {MAX_BYTES // 2**30} GB."
            )
        wanted = [(member, name) for member in members if _CLUTTER.isdisjoint((name := _safe_name(member)).parts)]
        files = [(member, name) for member, name in wanted if not member.filename.endswith(("/", "\\"))]
        folders = {name for member, name in wanted if member.filename.endswith(("/", "\\"))}
        for folder in folders | {name.parent for _, name in files}:
            (target / folder).mkdir(parents=True, exist_ok=True)
        for member, name in files:
            with archive.open(member) as packed:
                _write(packed, f"{target}/{name}")


def _write(contents: IO[bytes], path: str) -> None:
    with open(path, "wb") as copy:
        shutil.copyfileobj(contents, copy)
    os.chmod(path, 0o755)  # Codabench forgets which files were executable.


def _safe_name(member: zipfile.ZipInfo) -> PurePosixPath:
    name = PurePosixPath(member.filename.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts:
        raise _refusal("The zip has a path that leads outside its folder.", member.filename)
    if stat.S_ISLNK(member.external_attr >> 16):
        raise _refusal(
            "The zip has a symbolic link, which Codabench would turn into a text file. Put the file itself there.",
            member.filename,
        )
    return name
