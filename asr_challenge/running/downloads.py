"""A submission's own download caches. They last from run to run, and no other submission can change them.

Models that the user has already, in the folders that HF_HOME and the like name, are linked into them.
"""

import os
from pathlib import Path

MODEL_CACHES = ("huggingface", "torch", "whisper")
CACHES = (*MODEL_CACHES, "pip", "uv")  # What $HOME/.cache holds in a run.
_VARIABLES = {
    "HF_HOME": "huggingface",
    "HF_HUB_CACHE": "huggingface/hub",
    "TORCH_HOME": "torch",
}
# For each variable, what of the user's is worth linking.
_LINKED = {"HF_HOME": "hub", "HF_HUB_CACHE": "", "TORCH_HOME": "hub"}


def users_caches() -> dict[Path, str]:
    """Each with its place among the submission's own caches."""
    return {
        Path(os.environ[variable], part).expanduser().resolve(): f"{_VARIABLES[variable]}/{part}"
        for variable, part in _LINKED.items()
        if os.environ.get(variable)
    }


def prepare(folder: Path, seen_at: Path, linked: dict[Path, str]) -> dict[str, str]:
    """Returns the variables that point at these caches, as the run sees them."""
    for name in CACHES:
        (folder / name).mkdir(parents=True, exist_ok=True)
    for source, place in linked.items():
        _link(source, folder / place)
    return {variable: str(seen_at / name) for variable, name in _VARIABLES.items() if linked and variable in os.environ}


def _link(source: Path, target: Path) -> None:
    """Folders are made anew, so that more can be downloaded into them. The submission's own links are not followed."""
    if target.is_symlink():
        return
    if source.is_dir() and not (source.is_symlink() and source.resolve() in source.parents):
        if source.name != ".locks" and (target.is_dir() or not target.exists()):
            target.mkdir(exist_ok=True)
            for path in source.iterdir():
                _link(path, target / path.name)
    elif source.is_file() and source.parent.name == "refs" and not target.is_dir():
        target.unlink(missing_ok=True)  # Hugging Face rewrites these in place, so they are copied.
        target.write_bytes(source.read_bytes())
    elif source.is_file() and not target.exists():
        target.symlink_to(source)
