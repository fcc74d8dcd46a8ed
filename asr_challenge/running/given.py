"""What a local model gets of this computer besides its Python. Like a worker's, it gets nothing else."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import filter as matching
from pathlib import Path

from asr_scoring.interface.messages import InputError

from ..cache import cache
from ..store.ledger import LEDGER, WORKER_DATA_LEDGER, read_ledger, stamp
from ..store.run_folder import FETCHED_FILES, RAW_FILES, RESULT_FILES
from ..submission.files import SubmittedFiles
from . import downloads
from .environments import packages_of, short_hash

MAX_FILES = 500_000
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr", "/opt", "/etc", "/proc", "/sys"),
    *("/gnu/store", "/nix/store", "/snap", "/run/current-system", "/run/opengl-driver"),
    "/etc/resolv.conf",  # Often a link into /run.
)
_ALSO_HOLDS_DATA = Path("/opt")  # The one system folder in which people keep files of their own.
_OF_SOFTWARE = {"bin", "lib", "lib64", "include", "share", "pkgs", "Cellar", "node_modules"}  # Too large to search.
# These say how to install, download and reach the GPU from here.
_PASSED_ON = re.compile(
    r"USER|LOGNAME|TERM|TZ|LANG|LC_\w+|LD_LIBRARY_PATH|CUDA_HOME|CUDA_DEVICE_ORDER|(?i:\w+_proxy)|\w+_CA_BUNDLE"
    r"|(PIP|UV|SSL|GIT_SSL)_(?!PUBLISH|CACHE_DIR)\w+|HF_ENDPOINT|HF_HUB_(?!CACHE)\w+"
)
_PIP_SETTINGS = (".config/pip/pip.conf", ".pip/pip.conf")
_HOME_SETTINGS = (*_PIP_SETTINGS, ".gitconfig")
_PASSWORDS = ".netrc"
_SIGNS_OF_RESULTS = (LEDGER, "detailed_results.html", "*.utterances.csv")


@dataclass(frozen=True)
class Given:
    readable: set[Path]  # Real paths.
    hidden: set[Path]  # Even within those.
    # A digest of each part that could change a result, under the name by which a message calls it.
    digests: dict[str, str] = field(default_factory=dict)

    def has(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        return _lies_in(real, self.readable) and not _lies_in(real, self.hidden)

    @property
    def home_settings(self) -> dict[str, Path]:
        """The user's files that the run's own home folder gets a link to."""
        paths = {name: Path.home() / name for name in (*_HOME_SETTINGS, _PASSWORDS)}
        return {name: path.resolve() for name, path in paths.items() if path.exists() and self.has(path)}


def variables_passed_on() -> list[str]:
    return sorted(filter(_PASSED_ON.fullmatch, os.environ))


def survey(
    read: Sequence[Path], submission: SubmittedFiles, python: Path | None, private: Collection[Path], model_caches: bool
) -> Given:
    """`read` are the paths of --read, and `private` the run's own data and results."""
    for path in read:
        if not path.exists():
            raise InputError(f"--read: there is no file or folder at {path}.")
        if _lies_in(path.resolve(), private):
            raise InputError(f"--read: {path} is among this run's data or results, which no model may read.")
    usual = [*map(Path, _SYSTEM), *(Path.home() / name for name in _HOME_SETTINGS)]
    given = Given({path.resolve() for path in usual if os.path.exists(path)}, set(private))
    for _ in _hiding_walk(_ALSO_HOLDS_DATA.resolve(), given, skipped=_OF_SOFTWARE):
        pass
    for path in _needed_for_installing():
        if os.path.exists(path) and not given.has(path):
            _give(path.resolve(), given, submission.root)
    for path in map(Path.resolve, (*read, *(downloads.users_caches() if model_caches else ()))):
        given.digests[str(path)] = _stamped(_give(path, given, submission.root))
    for path in filter(given.has, submission.links.values()):
        given.digests[str(path)] = _stamped(_look_through(path, given))
    if python:
        given.digests["a package of --python"] = short_hash(packages_of(python))
    return given


def _give(root: Path, given: Given, submission: Path) -> list[Path]:
    """With the files that it links to, as a model in Hugging Face's cache does. A submission's links give nothing."""
    given.readable.add(root)
    files = _look_through(root, given)
    for path in files:
        if path.is_symlink() and path.is_file() and not path.is_relative_to(submission):
            target = path.resolve()
            if not _lies_in(target, given.readable) and not _lies_in(target, given.hidden):
                given.readable.add(target)
    return files


def _stamped(files: Iterable[Path]) -> str:
    return short_hash(sorted((str(path), stamp(path)) for path in files))


def _needed_for_installing() -> Iterator[Path]:
    """The certificates, libraries and folders of wheels that those variables and pip's settings name."""
    settings = [Path.home() / name for name in _PIP_SETTINGS] + [Path("/etc/pip.conf")]
    texts = [os.environ[name] for name in variables_passed_on()]
    texts += (path.read_text(encoding="utf-8", errors="replace") for path in settings if os.access(path, os.R_OK))
    for word in re.split(r"[\s:=]+", " ".join(texts).replace("file://", "")):
        if re.match(r"/\w", word):
            yield Path(word)


def _look_through(root: Path, given: Given) -> list[Path]:
    """Returns the files, but for the data and results among them."""
    found = [root] if root.is_file() else []
    for folder, names in _hiding_walk(root, given, skipped=["__pycache__"]):
        found += (folder / name for name in names if folder / name not in given.hidden)
        if len(found) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files. Give a model only the folders that it needs.")
    return found


def _hiding_walk(root: Path, given: Given, skipped: Collection[str]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files. On the way it has `given` hide all data and results."""
    our_cache = cache()
    for parent, folders, files in os.walk(root):
        folder = Path(parent)
        given.hidden.update(folder / name for name in _private_names(folder, [*folders, *files]))
        if folder == our_cache.parent:
            given.hidden.add(our_cache)
        folders[:] = [name for name in folders if folder / name not in given.hidden and name not in skipped]
        yield folder, files


def _private_names(folder: Path, names: list[str]) -> list[str]:
    """Data and results are known by what they hold, so they may have been moved, or come from another computer."""
    if WORKER_DATA_LEDGER in names:
        return names
    patterns = [".asr-challenge-*", "*_worker.env", "worker.json"]
    if "manifest" in names and any(folder.glob("manifest/*.csv")):
        patterns += ["manifest", "audio"]
    if any(matching(names, sign) for sign in _SIGNS_OF_RESULTS):
        patterns += [*RESULT_FILES, *RAW_FILES, *FETCHED_FILES]
    written = read_ledger(folder) if LEDGER in names else {}
    return [*written.keys() & names, *(name for pattern in patterns for name in matching(names, pattern))]


def _lies_in(path: Path, places: Collection[Path]) -> bool:
    return any(each in places for each in (path, *path.parents))
