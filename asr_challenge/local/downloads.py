"""A submission's own download caches. They last from run to run, and no other submission can change them.

Models that the user has already, in the folders that HF_HOME and the like name, are linked into them.
"""

from collections.abc import Mapping
from pathlib import Path

MODEL_CACHES = ("huggingface", "torch", "whisper")
CACHES = (*MODEL_CACHES, "pip", "uv")  # What $HOME/.cache holds in a run.
_VARIABLES = {
    "HF_HOME": "huggingface",
    "HF_HUB_CACHE": "huggingface/hub",
    "TORCH_HOME": "torch",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
}
# For each variable, what of the user's is worth linking.
_LINKED = {"HF_HOME": ("hub", "token"), "HF_HUB_CACHE": ("",), "TORCH_HOME": ("hub",)}


def prepare(folder: Path, seen_at: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that must point at these caches, as the run sees them, instead of at the user's."""
    for name in CACHES:
        (folder / name).mkdir(parents=True, exist_ok=True)
    given = [variable for variable in _VARIABLES if variables.get(variable)]
    for variable in given:
        for part in _LINKED.get(variable, ()):
            _link(Path(variables[variable]).expanduser().resolve() / part, folder / _VARIABLES[variable] / part)
    return {variable: str(seen_at / _VARIABLES[variable]) for variable in given}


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
