"""Zips a submission's folder, without what only belongs on this computer, and never with a secret in it."""

import hashlib
import os
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from asr_ingestion.interface import stamp
from asr_scoring.interface import InputError

from . import TOKEN_VARIABLE, archives
from .display import one_line
from .problems import Problems
from .programs import is_clutter
from .results.output_folder import LEDGER, digest
from .results.run_folder import WORK

TOOL_FOLDER = "asr-challenge-tool"  # In the starting kit.
_CACHES = {"__pycache__", "__MACOSX", ".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints", ".tox", ".cache"}
_CACHES |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", "wandb", "mlruns", TOOL_FOLDER}
_SIGNS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_SIGNS_OF_A_RUN = (LEDGER, WORK, ".asr-challenge-setup", "detailed_results.html")

_SECRET_NAMES = re.compile(r"\.env(\.(?!example|sample|template).*)?|[._]netrc|\.git-credentials|\.pypirc|kaggle\.json")
_SECRETS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY",
    "a Hugging Face token": r"\bhf_(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{30,}",
    "a GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "an AWS key": r"\b(AKIA|ASIA)[A-Z0-9]{16}\b",
    "a Google API key": r"\bAIza[\w-]{35}\b",
    "an API key": r"\bsk-(?=[\w-]*\d)[\w-]{32,}",
    "a password in a URL": r"://[^\s/:@]{1,100}:(?![$<{%]|(?i:pass(word|wd)?|secret|\*+|x+)@)[^\s/@]{6,200}@\w",
    "a token": r"(?i:(token|api_key|secret\w*|password)[\"']?\s*[=:]\s*[\"']?(?=[a-z]*\d)[a-z0-9]{32,}\b)",
}
_MAX_SEARCHED_BYTES = 4 * 2**20


@dataclass
class Packed:
    files: dict[str, Path] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # Each with its reason.
    links: dict[str, Path] = field(default_factory=dict)  # Those that lead outside, or nowhere.


def as_zip(submission: Path, scratch: Path, allowed_secrets: Collection[str]) -> Path:
    """A zip is taken as it is. Of anything else one is made in `scratch`, and what that leaves out is printed."""
    if submission.is_file() and submission.suffix.lower() != ".txt":
        _refuse_secrets(_starts_of_members(submission), allowed_secrets, Problems())
        return submission
    packed = choose_files(submission, allowed_secrets)
    if packed.left_out:
        print(one_line(f"Left out: {', '.join(packed.left_out)}."), flush=True)
    return archives.write_zip(scratch / "submission.zip", packed.files)


def choose_files(submission: Path, allowed_secrets: Collection[str] = ()) -> Packed:
    """`submission` is a folder, or a text file of transcripts. A secret or a link that leads out is refused."""
    if submission.is_file() and submission.suffix.lower() == ".txt":
        return Packed({"transcripts.txt": submission})
    if not submission.is_dir():
        raise InputError(f"There is no folder at {submission}. Give the one that holds model.py or transcripts.txt.")
    packed, problems, root = Packed(), Problems(), submission.resolve()
    _gather(root, "", (root,), packed)
    for name, target in packed.links.items():
        problems.add(f"{name} is a link to {target}, which a worker will not have. Put a copy in its place.", "links")
    if not packed.files:
        problems.add(f"{submission} holds no file to submit.")
    starts = ((name, _start_of(path, _MAX_SEARCHED_BYTES)) for name, path in packed.files.items())
    _refuse_secrets(starts, allowed_secrets, problems)
    return packed


def _starts_of_members(path: Path) -> Iterator[tuple[str, bytes]]:
    """Whatever takes the zip next says what is wrong with a damaged one."""
    with suppress(*archives.UNREADABLE), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                yield member.filename, file.read(_MAX_SEARCHED_BYTES)


def _refuse_secrets(starts: Iterable[tuple[str, bytes]], allowed_names: Collection[str], problems: Problems) -> None:
    allowed = {Path(name).as_posix() for name in allowed_names}
    for name, start in starts:
        if name not in allowed and (found := _secret_in(name, start)):
            problems.add(
                f"{found}. The organizers can read all that you upload. Remove it, or if the model needs it, add "
                f"--allow-secret {name}",
                "secrets",
            )
    problems.refuse()


def digest_of(submission: Path) -> str:
    """Of the names and contents of its files. A folder and the zip that is made of it have the same."""
    packed, contents = Packed(), {}
    if submission.is_dir():
        _gather(submission.resolve(), "", (submission.resolve(),), packed)
        contents = {name: digest(path) for name, path in packed.files.items() if os.access(path, os.R_OK)}
        contents |= {name: f"{target} {stamp(target)}" for name, target in packed.links.items()}
    elif archives.is_ours(submission):
        with zipfile.ZipFile(submission) as archive:
            for name in archive.namelist():
                with cast(zipfile.ZipExtFile, archive.open(name)) as member:
                    contents[name] = hashlib.file_digest(member, "sha256").hexdigest()
    elif submission.is_file():
        contents = {"": digest(submission)}
    return hashlib.sha256(ascii(sorted(contents.items())).encode()).hexdigest()[:16]


def _gather(folder: Path, prefix: str, above: tuple[Path, ...], packed: Packed) -> None:
    """Codabench turns a link into a text file, so what a link leads to is stored in its place."""
    for path in sorted(folder.iterdir()):
        name, target = prefix + path.name, Path(os.path.realpath(path))
        if is_clutter(path) or path.name == "__pycache__":
            continue
        if reason := _why_left_out(path):
            packed.left_out.append(f"{name} ({reason})")
        elif not target.is_relative_to(above[0]) or not target.exists() or target in above:
            packed.links[name] = target
        elif path.is_dir():
            _gather(path, f"{name}/", (*above, target), packed)
        elif path.is_file():
            packed.files[name] = path


def _why_left_out(path: Path) -> str:
    if path.name in _CACHES:
        return "a cache or a tool's folder"
    if any((path / sign).exists() for sign in _SIGNS_OF_AN_ENVIRONMENT):
        return "an environment"
    if any((path / sign).exists() for sign in _SIGNS_OF_A_RUN):
        return "results"
    if any(b"audio_filepath" in _start_of(manifest) for manifest in path.glob("manifest/*.csv") if manifest.is_file()):
        return "a data folder"
    if path.suffix == ".zip" and archives.is_ours(path):
        return "an earlier zip"
    return ""


def _start_of(path: Path, size: int = 1000) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _secret_in(name: str, start: bytes) -> str:
    """It says where, and never what the secret is."""
    if _SECRET_NAMES.fullmatch(name.rpartition("/")[2].lower()):
        return f"{name} is a file for passwords and tokens"
    if b"\0\0" in start:  # Weights, in which any pattern might occur by chance. UTF-16 has its zeros one at a time.
        return ""
    text, patterns = start.replace(b"\0", b"").decode("latin-1"), dict(_SECRETS)
    if len(token := os.environ.get(TOKEN_VARIABLE, "").strip()) >= 16:
        patterns = {"your Codabench token": re.escape(token), **patterns}
    for what, pattern in patterns.items():
        if found := re.search(pattern, text):
            line = text.count("\n", 0, found.start()) + 1
            return f"{name}, line {line}, has what looks like {what}"
    return ""
