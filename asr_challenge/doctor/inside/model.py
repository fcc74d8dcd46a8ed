"""A submission for either track, which tries what real ones need and prints how each attempt went.

Run as a script, by setup.sh, it tries the tools. The model tries what differs from stage to stage. None of it needs
the network. A file named wants_gpu, beside this one, says that the competition runs on GPUs.
"""

import ctypes
import hashlib
import json
import os
import subprocess
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

PREFIX = "doctor: "
WANTS_GPU = "wants_gpu"
TEXT = "ready"
_PACKAGE = "asr-challenge-doctor"
_CONTROL = f"Package: {_PACKAGE}\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: a test\n"


class Attempt(NamedTuple):
    name: str
    worked: bool
    detail: str  # What was found, or why it failed.


class Failed(Exception):
    pass


def attempt(action: Callable[[], str | None]) -> None:
    try:
        outcome = Attempt(action.__name__, True, action() or "")
    except Exception as error:
        outcome = Attempt(action.__name__, False, (str(error).strip() or repr(error)).splitlines()[0][:300])
    print(f"\n{PREFIX}{json.dumps(outcome)}", flush=True)


def _run(*command: str | Path) -> None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        raise Failed(f"there is no {command[0]}") from None
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if line.startswith("E:") or "error" in line]
        raise Failed(errors[0] if errors else done.stderr or f"{command[0]} exited with status {done.returncode}")


def compile_an_extension() -> None:
    """Triton and torch.compile build theirs with Python's headers, in C and in C++."""
    with TemporaryDirectory() as folder:
        for compiler, suffix in ("cc", "c"), ("c++", "cpp"):
            source, library = Path(folder, f"answer.{suffix}"), Path(folder, f"{suffix}.so")
            source.write_text("#include <Python.h>\nint answer(void) { return PY_MAJOR_VERSION; }\n")
            _run(compiler, "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", source, "-o", library)
            ctypes.CDLL(str(library))


def rename_across_folders() -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "inner").mkdir()
        Path(folder, "file").touch()
        Path(folder, "file").rename(Path(folder, "inner/file"))


def install_with_apt() -> None:
    """From a repository that is made on the spot. With copy:, apt stores what it fetches as it would a download."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in "package/DEBIAN", f"package/usr/share/{_PACKAGE}", "no_sources":
            (folder / name).mkdir(parents=True)
        (folder / "package/DEBIAN/control").write_text(_CONTROL)
        (folder / f"package/usr/share/{_PACKAGE}/installed").touch()
        _run("dpkg-deb", "--build", folder / "package", folder / "test.deb")
        deb = (folder / "test.deb").read_bytes()
        listing = f"Filename: ./test.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
        (folder / "Packages").write_text(_CONTROL + listing)
        (folder / "sources.list").write_text(f"deb [trusted=yes] copy:{folder} ./\n")
        sources = [f"-oDir::Etc::SourceList={folder}/sources.list", f"-oDir::Etc::SourceParts={folder}/no_sources"]
        _run("apt-get", *sources, "update")
        _run("apt-get", *sources, "install", "--yes", _PACKAGE)


def import_torch() -> str:
    import torch

    return str(torch.__version__)


def compute_on_gpus() -> str:
    """torch's own kernels, cuBLAS and cuDNN, on each GPU. torch can list a GPU for which it has no kernels."""
    import torch

    torch.cuda.init()
    names = []
    for number in range(torch.cuda.device_count()):
        names.append(torch.cuda.get_device_name(number))
        try:
            ones = torch.ones(1, 64, 64, device=f"cuda:{number}")
            total = torch.nn.functional.conv1d(ones @ ones, ones.reshape(64, 64, 1)).mean().item()
        except RuntimeError as error:
            raise Failed(f"{names[-1]}: {error}") from None
        if total != 64 * 64:
            raise Failed(f"{names[-1]}: it computed {total} for 64 times 64")
    if not names:
        raise Failed("torch finds no GPU")
    return ", ".join(names)


def see_no_gpu() -> None:
    for pattern in "nvidia*", "dri/*", "dxg", "kfd":
        for device in filter(Path.is_char_device, Path("/dev").glob(pattern)):
            with suppress(OSError), device.open("rb"):
                raise Failed(f"it can open {device}")
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    with suppress(OSError):
        if ctypes.CDLL("libcuda.so.1").cuInit(0) == 0:
            raise Failed("it can start CUDA")


def see_no_data() -> None:
    for folder in "/app/data", "/app/input_data":
        with suppress(OSError):
            os.listdir(folder)
            raise Failed(f"it can list {folder}")


def _wants_gpu() -> bool:
    return Path(__file__).with_name(WANTS_GPU).exists()


class Model:
    def __init__(self) -> None:
        attempt(see_no_data)
        attempt(compute_on_gpus if _wants_gpu() else see_no_gpu)

    def predict(self, wav_path: str) -> str:
        return TEXT

    def set_partial_callback(self, callback: object) -> None:
        pass

    def reset(self) -> None:
        pass

    def accept_chunk(self, chunk: object) -> str:
        return ""

    def input_finished(self) -> str:
        return TEXT


def main() -> None:
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # The model is given one GPU. Here all are tried.
    for action in compile_an_extension, rename_across_folders, install_with_apt, import_torch:
        attempt(action)
    if _wants_gpu():
        attempt(compute_on_gpus)


if __name__ == "__main__":
    main()
