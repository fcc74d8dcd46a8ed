"""A local run gives a submission what a worker would, or says that it cannot."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

from asr_challenge.running.workers_torch import WorkersTorch
from asr_scoring.interface.messages import InputError
from conftest import cli, competition_file, needs_confinement, read_csv, read_json, run_arguments, submission

pytestmark = [pytest.mark.long, needs_confinement]


def wheel(folder, name, version, needs=""):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", f"import {needs or 'sys'}\n__version__ = {version!r}")
        archive.writestr(f"{name}-{version}.dist-info/METADATA", metadata + f"Requires-Dist: {needs}\n" * bool(needs))
        archive.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{name}-{version}.dist-info/RECORD", "")


@pytest.fixture
def wheels(tmp_path, monkeypatch, data):
    """Tiny packages under torch's names are all that pip can find."""
    cli("run", submission(tmp_path / "first"), "--competition", "track1", "--data", data, status=0)  # Installs numpy.
    (folder := tmp_path / "wheels").mkdir()
    for minor in 1, 3, 4:
        wheel(folder, "torch", f"2.{minor}.0")
        wheel(folder, "torchaudio", f"2.{minor}.0")
        wheel(folder, "torchvision", f"0.{minor + 15}.0")
    wheel(folder, "toolkit", "1", needs="torch")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return folder


# Like transformers, the toolkit imports torch for the model, which would get by without it.
USES_TORCH_IF_IT_CAN = """
import subprocess

try:
    import toolkit, torchaudio
    found = f"{toolkit.torch.__version__} {torchaudio.__version__}"
except ImportError:
    found = "nothing"

class Model:
    def predict(self, path):
        in_venv = subprocess.getoutput("venv/bin/python -c 'import toolkit; print(toolkit.torch.__version__)'")
        return f"{found} {in_venv}"
"""


def test_torch_is_the_workers_and_is_installed_only_when_it_is_imported(data, tmp_path, wheels):
    options = ["--competition", competition_file(tmp_path, "track1", torch="2.1.0"), "--data", data, "--out", "out"]
    options += ["--splits", "test2", "--workers", 1]
    assert "Installing" not in cli("run", tmp_path / "first/submission", *options, status=0).text

    submitted = submission(tmp_path, model=USES_TORCH_IF_IT_CAN)
    (submitted / "setup.sh").write_text(
        "python3 -m pip install --user toolkit\npython3.11 -m venv --without-pip --system-site-packages venv"
    )
    assert "Installing the workers' torch 2.1.0" in cli("run", submitted, *options, status=0).text
    assert {row["raw_hypos"] for row in read_csv(Path("out/test2.predict.csv"))} == {"2.1.0 2.1.0 2.1.0"}


def test_a_model_that_can_do_without_torch_runs_when_it_cannot_be_installed(data, tmp_path, wheels):
    for path in wheels.iterdir():
        path.unlink()
    model = "from listener import Listener as Model\ntry:\n    import torch\nexcept ImportError:\n    pass"
    options = ["--competition", competition_file(tmp_path, "track1", torch="9.0.0"), "--data", data]
    said = cli("run", submission(tmp_path, model=model), *options, status=0)
    assert "could not be installed" in said.stderr and "without torch" in said.stderr


def test_the_next_torch_is_taken_if_the_workers_has_no_build_for_this_python(tmp_path, wheels):
    torch, pip = WorkersTorch(tmp_path / "torch", "2.2.0"), [sys.executable, "-m", "pip"]
    torch.prepare()
    assert torch.installed_version is None
    torch.install(pip)
    assert torch.installed_version == "2.3.0"

    for path in wheels.iterdir():
        path.unlink()
    (torch := WorkersTorch(tmp_path / "other", "2.1.0")).prepare()
    with pytest.raises(InputError, match=r"could not be installed.*--docker"):
        torch.install(pip)
    assert not torch.is_installed


@pytest.mark.parametrize(
    ("script", "status", "says"),
    [
        ("apt-get update && apt-get install -y hello", 0, "calls apt, which a local run skips"),
        ("set -e; apt-get install -y no-such-program; no-such-program", 1, "programs that this computer lacks"),
        ("mkdir /asr_example_weights", 1, "A worker allows more"),
    ],
)
def test_what_only_a_worker_can_do_points_to_docker(data, tmp_path, script, status, says):
    submitted = submission(tmp_path)
    (submitted / "setup.sh").write_text(script)
    said = cli(*run_arguments(tmp_path, submitted, data, "--competition", "track1"), status=status).stdout
    assert says in said and "--docker" in said and "own processes only" not in said
    assert ("apt" in script) == any("calls apt" in each for each in read_json(tmp_path / "out/metrics.json")["notices"])
