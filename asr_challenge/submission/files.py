"""Which of a folder's files are the submission. The same ones are run, packed and digested."""

import os
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from asr_ingestion.interface import Chosen, digest_of, digest_of_file, file_digests

from .. import archives
from ..store.ledger import LEDGER, digest, is_clutter, stamp
from ..store.output_folder import start_of
from ..store.run_folder import WORK
from ..store.run_index import INDEX

TOOL_FOLDER = "asr-challenge-tool"  # In the starting kit.
_CACHES = {"__MACOSX", ".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints", ".tox", ".cache"}
_CACHES |= {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", "wandb", "mlruns", TOOL_FOLDER}
_TEXT_SUFFIXES = (".py", ".sh", ".yaml", ".yml", ".toml", ".json", ".cfg", ".ini")
_MAX_SCRIPTS, _MAX_SCRIPT_BYTES = 2000, 2**20
_SIGNS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
_SIGNS_OF_A_RUN = (LEDGER, INDEX, WORK, ".asr-challenge-setup", "detailed_results.html")


@dataclass(frozen=True)
class SubmittedFiles:
    """For a zip or a text file, the three collections are empty."""

    root: Path
    files: dict[str, str] = field(default_factory=dict)  # Paths as text, since there may be a great many.
    links: dict[str, Path] = field(default_factory=dict)  # Those that lead outside, or nowhere.
    left_out: list[str] = field(default_factory=list)  # Each with its reason.

    @property
    def chosen(self) -> Chosen:
        return Chosen(list(self.files), {name: str(target) for name, target in self.links.items()})

    @cached_property
    def digest(self) -> str:
        """Of the names and contents of its files. A folder and the zip that is made of it have the same."""
        if self.root.is_dir():
            readable = [name for name, path in self.files.items() if os.access(path, os.R_OK)]  # A run names the rest.
            links = {name: f"{target} {stamp(target)}" for name, target in self.links.items()}
            return digest_of(file_digests(self.root, readable) | links)
        if not archives.is_ours(self.root):
            return digest_of({"": digest(self.root)})
        contents = {}
        with zipfile.ZipFile(self.root) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    contents[name] = digest_of_file(member)
        return digest_of(contents)

    def mentions(self, word: str) -> bool:
        """Whether a submitted folder's scripts or settings have it. Of very many, those nearest the top are read."""
        listed = sorted(
            (path for path in self.files.values() if path.endswith(_TEXT_SUFFIXES)), key=lambda path: path.count(os.sep)
        )
        scripts = (path for path in listed[:_MAX_SCRIPTS] if os.access(path, os.R_OK))
        return any(word.encode() in start_of(path, _MAX_SCRIPT_BYTES) for path in scripts)


def files_of(submission: Path, private: Collection[Path] = ()) -> SubmittedFiles:
    """`private` has data and results, by their real paths. Those that lie in the folder are left out."""
    found = SubmittedFiles(submission.resolve())
    if found.root.is_dir():
        _gather(found.root, "", (found.root,), {path for path in private if found.root in path.parents}, found)
    return found


def _gather(folder: Path, prefix: str, above: tuple[Path, ...], private: set[Path], found: SubmittedFiles) -> None:
    """Codabench turns a link into a text file, so what a link leads to is taken in its place."""
    private_here = {path.name for path in private if path.parent == above[-1]}
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        name, is_link = prefix + entry.name, entry.is_symlink()
        is_plain = entry.is_file(follow_symlinks=False) and not entry.name.endswith(".zip")
        if is_plain and entry.name not in private_here and entry.name not in _CACHES and not is_clutter(entry):
            found.files[name] = entry.path
            continue
        path = Path(entry)
        target = Path(os.path.realpath(path)) if is_link else above[-1] / path.name
        if is_clutter(path) or path.name == "__pycache__":
            continue
        if target in private or (is_link and not private.isdisjoint(target.parents)):
            found.left_out.append(f"{name} (data or results)")
        elif reason := _why_left_out(path):
            found.left_out.append(f"{name} ({reason})")
        elif is_link and (not target.is_relative_to(found.root) or not target.exists() or target in above):
            found.links[name] = target
        elif path.is_dir():
            _gather(path, f"{name}/", (*above, target), private, found)
        elif path.is_file():
            found.files[name] = entry.path


def _why_left_out(path: Path) -> str:
    if path.name in _CACHES:
        return "a cache or a tool's folder"
    if not path.is_dir():
        return "an earlier zip" if path.suffix == ".zip" and archives.is_ours(path) else ""
    if any((path / sign).exists() for sign in _SIGNS_OF_AN_ENVIRONMENT):
        return "an environment"
    if any((path / sign).exists() for sign in _SIGNS_OF_A_RUN):
        return "results"
    if any(
        b"audio_filepath" in start_of(manifest, 1000) for manifest in path.glob("manifest/*.csv") if manifest.is_file()
    ):
        return "a data folder"
    return ""
