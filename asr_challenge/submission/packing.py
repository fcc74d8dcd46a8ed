"""Zips a submission's folder, without what only belongs on this computer, and never with a secret in it."""

import os
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from asr_scoring.interface.messages import InputError

from .. import TOKEN_VARIABLE, archives
from ..display import one_line
from ..problems import Problems
from ..store.output_folder import start_of
from .files import SubmittedFiles, files_of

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
# Whatever those match has one of these, in lower case. Looking for them first is far faster.
_HINTS = b"-----begin hf_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- akia asia aiza sk- ://".split()
_HINTS += b"token api_key secret password".split()
_MAX_SEARCHED_BYTES = 4 * 2**20


def as_zip(submission: Path, scratch: Path, allowed_secrets: Collection[str]) -> Path:
    """A zip is taken as it is. Of anything else one is made in `scratch`, and what that leaves out is printed."""
    if submission.is_file() and submission.suffix.lower() != ".txt":
        _refuse_secrets(_starts_of_members(submission), allowed_secrets, Problems())
        return submission
    packed = choose_files(submission, allowed_secrets)
    if packed.left_out:
        print(one_line(f"Left out: {', '.join(packed.left_out)}."), flush=True)
    return archives.write_zip(scratch / "submission.zip", packed.files)


def choose_files(submission: Path, allowed_secrets: Collection[str] = ()) -> SubmittedFiles:
    """`submission` is a folder, or a text file of transcripts. A secret or a link that leads out is refused."""
    if submission.is_file() and submission.suffix.lower() == ".txt":
        return SubmittedFiles(submission, {"transcripts.txt": str(submission)})
    if not submission.is_dir():
        raise InputError(f"There is no folder at {submission}. Give the one that holds model.py or transcripts.txt.")
    packed, problems = files_of(submission), Problems()
    for name, target in packed.links.items():
        problems.add(f"{name} is a link to {target}, which a worker will not have. Put a copy in its place.", "links")
    if not packed.files:
        problems.add(f"{submission} holds no file to submit.")
    starts = ((name, start_of(path, _MAX_SEARCHED_BYTES)) for name, path in packed.files.items())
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


def looks_secret(text: str) -> bool:
    return any(re.search(pattern, text) for pattern in _SECRETS.values())


def _secret_in(name: str, start: bytes) -> str:
    """It says where, and never what the secret is."""
    if _SECRET_NAMES.fullmatch(name.rpartition("/")[2].lower()):
        return f"{name} is a file for passwords and tokens"
    if b"\0\0" in start:  # Weights, in which any pattern might occur by chance. UTF-16 has its zeros one at a time.
        return ""
    start, patterns = start.replace(b"\0", b""), {}
    if len(token := os.environ.get(TOKEN_VARIABLE, "").strip()) >= 16:
        patterns["your Codabench token"] = re.escape(token)
    if any(map(start.lower().__contains__, _HINTS)):
        patterns |= _SECRETS
    text = start.decode("latin-1")
    for what, pattern in patterns.items():
        if found := re.search(pattern, text):
            line = text.count("\n", 0, found.start()) + 1
            return f"{name}, line {line}, has what looks like {what}"
    return ""
