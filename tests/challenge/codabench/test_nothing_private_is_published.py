"""What is published is a known list of files, and is searched for the private data first."""

import io
import json
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import soundfile
from test_bundles import unpacked

import corpora
from asr_challenge import assets
from asr_scoring.program import score_submission
from conftest import TESTS, cli, competition_file, needs, read_csv, read_json, write_csv, write_wav
from worker import unzip

ROOT = TESTS.parent
SENTENCE = "My neighbour keeps seven quokkas behind the old post office."


@pytest.fixture
def private(data):
    rows = read_csv(data / "manifest/test2.csv")
    rows[1]["text"] = SENTENCE
    write_csv(data / "manifest/test2.csv", [rows[0].keys(), *(row.values() for row in rows)])
    return data


@pytest.fixture
def clone(tmp_path):
    left_out = shutil.ignore_patterns(".*", "tests", "dist", "runs", "__pycache__")
    return shutil.copytree(ROOT, tmp_path / "clone", ignore=left_out)


def in_clone(clone, *arguments):
    folders = os.pathsep.join(str(clone / name) for name in ("", "ingestion_program", "scoring_program"))
    command = [sys.executable, "-m", "asr_challenge", *map(str, arguments)]
    return subprocess.run(command, cwd=clone, env={**os.environ, "PYTHONPATH": folders}, capture_output=True, text=True)


def all_in(path):
    files = unpacked(path)
    wheels = [unpacked(io.BytesIO(contents)) for name, contents in files.items() if name.endswith(".whl")]
    return files | {name: contents for wheel in wheels for name, contents in wheel.items()}


@pytest.mark.parametrize("place", ["reference_data", "competitions", "starting_kit", "starting_kit/track2"])
def test_data_that_is_kept_in_a_clone_is_not_in_the_kit(clone, private, place):
    data = shutil.copytree(private, clone / place / "private")
    done = in_clone(clone, "bundle", "--data", data)
    assert done.returncode == 0 and "This is the demo" not in done.stdout, done.stderr
    assert not [name for name in all_in(clone / "dist/track2.zip") if "/private/" in name]


@pytest.mark.long
def test_nor_is_it_in_the_wheel_or_the_source_archive(clone, private):
    shutil.copytree(private, clone / "reference_data/private")
    shutil.copytree(private, clone / "asr_challenge/private")
    subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=clone, check=True, capture_output=True)
    for number, archive in enumerate((clone / "dist").iterdir()):
        shutil.unpack_archive(archive, f"built/{number}", "zip" if archive.suffix == ".whl" else "gztar")
    assert len(list(Path("built").rglob("make_demo.py"))) == 2 and not list(Path("built").rglob("private"))


def test_data_in_the_demos_place_is_not_taken_for_the_demo(clone, private):
    for word_times in clone.glob("reference_data/manifest/*.ctm"):
        word_times.unlink()
    shutil.copytree(private, clone / "reference_data", dirs_exist_ok=True)
    done = in_clone(clone, "bundle")
    assert done.returncode == 2 and "is not the demo's own file" in done.stderr
    assert not list(clone.glob("dist/*.zip"))


def test_a_copy_of_the_demo_is_the_demo(tmp_path):
    copy = shutil.copytree(assets.DEMO_DATA, tmp_path / "copy")
    assert "This is the demo" in cli("bundle", "--data", copy, status=0).text


def test_an_image_is_searched(clone, private):
    with (clone / "Dockerfile").open("a") as file:
        file.write(f"# {SENTENCE}\n")
    done = in_clone(clone, "image", "--data", private)
    assert done.returncode == 2 and "Dockerfile would be public" in done.stderr


def with_own_kit(tmp_path, files):
    with zipfile.ZipFile(tmp_path / "mykit.zip", "w", zipfile.ZIP_DEFLATED) as kit:
        for name, contents in {"model.py": "# The organizers' own.", **files}.items():
            kit.writestr(name, contents)
    return competition_file(
        tmp_path, edit=lambda file: [each.update(starting_kit="mykit.zip") for each in file["phases"]]
    )


def test_the_organizers_own_kit_is_the_one_that_is_shipped(tmp_path, private):
    cli("bundle", "--competition", with_own_kit(tmp_path, {}), "--data", private, status=0)
    files = unpacked("dist/mine.zip")
    assert files["mykit.zip/model.py"] == b"# The organizers' own." and "mykit.zip/requirements.txt" not in files
    assert "mykit.zip/asr-challenge-tool/competition.yaml" in files


def as_flac(path):
    soundfile.write(flac := io.BytesIO(), *soundfile.read(path, dtype="int16"), format="FLAC")
    return flac.getvalue()


LEAKS = {
    "a manifest": lambda data: (data / "manifest/test1.csv").read_bytes(),
    "a sentence in UTF-16": lambda data: f"Try: {SENTENCE.upper()}".encode("utf-16"),
    "a recording": lambda data: (data / "audio/9.wav").read_bytes(),
    "a recording as FLAC": lambda data: as_flac(data / "audio/9.wav"),
    "a tar of the folder": lambda data: Path(shutil.make_archive("all", "gztar", data)).read_bytes(),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_kit_with_private_data_is_refused(tmp_path, private, leak):
    mine = with_own_kit(tmp_path, {"examples/sample": LEAKS[leak](private)})
    said = cli("bundle", "--competition", mine, "--data", private, status=2).text
    assert "examples/sample" in said and "would be public" in said and not list(Path().glob("dist/*.zip"))


def test_a_page_with_a_reference_is_refused(tmp_path, private):
    mine = competition_file(tmp_path, task=f"Speakers say things such as *{SENTENCE}*")
    assert (
        "the reference of 'secretid9' in test2"
        in cli("bundle", "--competition", mine, "--data", private, status=2).text
    )


def test_a_results_page_with_a_reference_is_withheld(tmp_path):
    header = ("id", "speaker", "audio_filepath", "text", "prompt")
    write_csv(Path("data/manifest/test1.csv"), [header, *((n, n, f"{n}.wav", SENTENCE, SENTENCE) for n in range(40))])
    mine = competition_file(tmp_path, "transcripts", groups=["prompt"])
    write_csv(Path("data/manifest/test2.csv"), [header, (40, 40, "40.wav", "other words", "b")])
    for n in range(41):
        write_wav(Path(f"data/{n}.wav"), bytes([n + 1, 0]) * 4000)
    assert "A label in a column" in cli("bundle", "--competition", mine, "--data", "data", status=2).text
    # An earlier release would have put it on a worker.
    cli("bundle", "--competition", mine, "--data", "data", "--public-data", status=0)
    unzip(min(unzip("dist/mine.zip", Path("bundle")).glob("*reference.zip")), Path("input/ref"))
    shutil.copytree("input/ref/manifest", "dist/worker_data/private/reference/manifest")
    settings = Path("input/ref/settings.json")
    settings.write_text(json.dumps({**read_json(settings), "data_folder": "private"}))
    corpora.append(Path("input/res/transcripts.txt"), "\n".join(["some words"] * 40))

    document = score_submission(Path("input"), Path("out"), Path("dist/worker_data"))

    assert "withheld" in document["reasons"][0]["message"]
    assert "quokkas" not in Path("out/detailed_results.html").read_text()


@needs("git")
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
def test_the_list_of_files_is_up_to_date():
    from_git = runpy.run_path(str(ROOT / "hatch_build.py"))["list_from_git"]()
    assert (ROOT / "asr_challenge/files.txt").read_text() == from_git, "Run `make file-list`."
