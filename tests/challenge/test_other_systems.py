"""`score`, `compare`, `rank` and `bundle` as on Windows and macOS, as far as Linux can imitate those."""

import errno
import json
import os
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest

from asr_challenge.codabench.bundle import build_bundle
from asr_challenge.display import Display
from asr_challenge.ranking import entries
from asr_challenge.store import ledger, output_folder
from asr_scoring import InputError, score_files
from asr_scoring.measures import intervals
from conftest import TESTS, cli, competition_file, needs, write_csv

COMPOSED = "Việt"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


def everything_in(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def write_files(folder, files, outdated=()):
    with output_folder.Destination(Path(folder), Path()).writing(outdated) as staged:
        for name, text in files.items():
            (staged / name).write_text(text)


def bundle(data, competition="track2"):
    build_bundle(str(competition), data, False, Path("dist"), Display())


def refuse_to_move(monkeypatch, is_open):
    """As Windows does with a file that a program has open, and with any folder above it."""

    def unless_open(function):
        def guarded(*paths, **options):
            if any(is_open(Path(path)) for path in paths):
                raise PermissionError(errno.EACCES, "Access is denied", str(paths[0]))
            return function(*paths, **options)

        return guarded

    for name in "rename", "replace", "unlink":
        monkeypatch.setattr(os, name, unless_open(getattr(os, name)))


def test_the_commands_write_the_same_bytes_without_posix_or_utf_8(data, tmp_path):
    predictions = write_csv(tmp_path / "mine.csv", [("id", "raw_hypos"), ("secretid0", COMPOSED)])
    board = write_csv(tmp_path / "board.csv", [("team", "system", "track", "cer"), (COMPOSED, "日本", 1, 9)])
    stored = [str(path) for path in sorted(TESTS.glob("stored/format*/run"))]
    commands = [
        ["score", str(data / "manifest/test1.csv"), str(predictions)],
        ["compare", *stored[:2], "--out", "compared"],
        ["rank", str(board), "--out", "ranked"],
        ["bundle", "--data", str(data)],
    ]
    for arguments in commands:
        cli(*arguments, status=0)
    (tmp_path / "other").mkdir()
    done = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", TESTS / "challenge/other_system.py", json.dumps(commands)],
        cwd=tmp_path / "other",
        env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "ASR_CHALLENGE_DEBUG": "1"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    for folder in tmp_path / "other/ranked", Path("ranked"):  # vl-convert numbers a PDF's parts in no fixed order.
        (folder / "ranking-track1.pdf").unlink()
        (folder / ".asr-challenge-files.json").unlink()
    assert everything_in(tmp_path / "other") == everything_in(Path.cwd())
    assert rb"Vi\u1ec7t" in done.stdout and rb"\u2212" not in done.stdout


def test_intervals_and_p_values_do_not_depend_on_a_cosines_last_digit(monkeypatch):
    a, b = np.random.default_rng(0).integers(1, 50, size=(2, 40, 4)).astype(float)

    def compared():
        intervals._t_table.cache_clear()
        return intervals.paired([intervals.Terms(a)], [intervals.Terms(b)], np.arange(40))

    cosine = np.cos
    with monkeypatch.context() as patch:
        patch.setattr(np, "cos", lambda angles: np.nextafter(cosine(angles), 0))
        elsewhere = compared()
    assert compared() == elsewhere


def test_a_zip_does_not_depend_on_the_compression_library(data):
    bundle(data)
    with zipfile.ZipFile("dist/track2.zip") as archive:
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}


@needs("git")
def test_git_for_windows_checks_out_the_same_bytes(tmp_path):
    kept = [".gitattributes", "docker/entrypoint.sh", "tests/stored/format2/run/test1.predict.csv"]
    for name in kept:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(TESTS.parent / name, name)
    for arguments in ["init", "--quiet"], ["add", "."], ["checkout-index", "--all", f"--prefix={tmp_path}/windows/"]:
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], check=True)
    for name in kept:
        assert (tmp_path / "windows" / name).read_bytes() == Path(name).read_bytes()


@pytest.mark.parametrize("name", ["b.csv", "outdated.csv", ledger.LEDGER])
def test_a_file_that_is_open_in_excel_costs_nothing(monkeypatch, name):
    write_files("out", {"a.csv": "old", "b.csv": "old", "outdated.csv": "old"})
    before = everything_in("out")
    refuse_to_move(monkeypatch, lambda path: path == Path("out", name))
    with pytest.raises(InputError, match=f"{name} cannot be moved.*Excel"):
        write_files("out", {"a.csv": "new", "b.csv": "new"}, outdated=["*.csv"])
    assert everything_in("out") == before


def test_a_read_only_result_is_kept_whole():
    write_files("out", {"a.csv": "old", "b.csv": "old"})
    before = everything_in("out")
    Path("out/b.csv").chmod(0o444)
    with pytest.raises(InputError, match=r"b\.csv is read-only"):
        write_files("out", {"a.csv": "new", "b.csv": "new"})
    assert everything_in("out") == before


@pytest.mark.parametrize("name", ["track2.zip", "worker_data/track2", f"{output_folder.STAGING}/worker_data"])
def test_a_bundle_that_cannot_be_moved_into_place_leaves_the_earlier_one_whole(data, monkeypatch, name):
    bundle(data)
    before = everything_in("dist")
    manifest = data / "manifest/test1.csv"
    manifest.write_text(manifest.read_text().replace("zebra", "horse"))
    refuse_to_move(monkeypatch, lambda path: path == Path("dist", name))
    with pytest.raises(InputError, match="cannot be moved"):
        bundle(data)
    assert everything_in("dist") == before


def test_a_result_is_still_ours_under_a_name_in_another_case():
    write_files("out", {"Test1.csv": "old"})
    os.link("out/Test1.csv", "out/test1.csv")  # Two names for one file, as where case does not count.
    write_files("out", {"test1.csv": "new"}, outdated=["*.csv"])
    assert Path("out/test1.csv").read_text() == "new" and not Path("out/Test1.csv").exists()

    shutil.copy("out/test1.csv", "out/TEST1.csv")
    with pytest.raises(InputError, match="not written by"):
        write_files("out", {"TEST1.csv": "newer"})


def test_files_that_finder_and_explorer_leave_do_not_stop_a_new_bundle(data):
    bundle(data)
    for name in ".DS_Store", "._test1.csv", "Thumbs.db", "desktop.ini":
        Path("dist/worker_data/track2/reference/manifest", name).write_text("theirs")
    bundle(data)


def test_names_that_windows_forbids_or_confuses_are_refused(data, tmp_path):
    def edit(document):
        document["phases"][0]["splits"] = ["TEST2", "aux"]

    with pytest.raises(InputError) as refusal:
        bundle(data, competition_file(tmp_path, edit=edit, data_folder="mine."))
    for cause in "no folder named 'aux'", "no folder named 'mine.'", "'TEST2', 'test2' differ only in letter case":
        assert cause in str(refusal.value)


def test_names_match_however_their_accents_are_stored():
    manifest = write_csv(Path(f"{DECOMPOSED}.csv"), [("id", "text"), (COMPOSED, "turn on"), ("u1", "turn off")])
    predictions = write_csv(Path("mine.csv"), [("id", "raw_hypos"), (COMPOSED, "turn on")])
    assert list(score_files(manifest, predictions)["splits"]) == [COMPOSED]

    write_csv(predictions, [("id", "raw_hypos"), (DECOMPOSED, "turn on"), ("u1", "turn off")])
    with pytest.raises(InputError, match="accents encoded in another way"):
        score_files(manifest, predictions)

    run = shutil.copytree(TESTS / "stored/format2/run", Path(DECOMPOSED))
    rows = [(COMPOSED, COMPOSED, 2, 0, 100), (DECOMPOSED, "other", 2, 5, 50)]
    board = write_csv(Path("board.csv"), [("team", "system", "track", "cer", "latency_ms"), *rows])
    found, _ = entries.read([board, run], teams=None)
    assert [(entry.team, entry.system) for entry in found] == [(COMPOSED, COMPOSED), (COMPOSED, "other")]
