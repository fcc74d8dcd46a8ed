"""What `prepare` writes: the splits, the onsets that it keeps, and what it does when it is run again."""

import os
import shutil
import signal

import pytest

import corpora
from conftest import TESTS, cli, read_csv, write_csv, write_wav


@pytest.fixture
def corpus(tmp_path):
    corpora.table(tmp_path / "corpus", corpora.speech(6))
    return tmp_path / "corpus"


def speakers_by_split(data):
    found = {}
    for row in corpora.rows_of(data).values():
        found.setdefault(row["split"], set()).add(row["speaker"])
    return found


def test_shares_and_the_seed_decide_the_splits(corpus, tmp_path):
    for name in "ab":
        splits = ["--splits", "Dev=2,test1=1,test2=1", "--seed", 1]
        cli("prepare", corpus, "--out", tmp_path / name, *splits, "--no-onsets", status=0)
    speakers = speakers_by_split(tmp_path / "a")
    assert {split: len(names) for split, names in speakers.items()} == {"Dev": 6, "test1": 3, "test2": 3}
    assert corpora.contents(tmp_path / "a/manifest") == corpora.contents(tmp_path / "b/manifest")


def test_other_splits_convert_nothing_twice_and_leave_nothing_of_the_old_ones(corpus, tmp_path):
    data = tmp_path / "data"
    cli("prepare", corpus, "--out", data, "--no-onsets", status=0)
    done = cli("prepare", corpus, "--out", data, "--splits", "Dev,test1", "--no-onsets", status=0)
    assert "24 of 24 clips are converted already" in done.text
    assert sorted(speakers_by_split(data)) == sorted(os.listdir(data / "audio")) == ["Dev", "test1"]
    assert len(list(data.rglob("*.wav"))) == 24


def test_a_manifest_that_the_organizer_edited_is_not_replaced(corpus, tmp_path):
    cli("prepare", corpus, "--out", tmp_path / "data", "--no-onsets", status=0)
    corpora.append(tmp_path / "data/manifest/test1.csv", "")
    before = corpora.contents(tmp_path / "data")
    assert "test1.csv" in cli("prepare", corpus, "--out", tmp_path / "data", "--no-onsets", status=2).text
    assert corpora.contents(tmp_path / "data") == before


def test_nothing_is_written_inside_the_corpus(corpus):
    assert "only read" in cli("prepare", corpus, "--out", corpus / "data", status=2).text


@pytest.mark.parametrize("splits", ["a,A", "a=0,b", "a=x", "", "../a", "a_streaming"])
def test_bad_splits_are_refused(corpus, tmp_path, splits):
    assert "--splits" in cli("prepare", corpus, "--out", tmp_path / "data", "--splits", splits, status=2).text


def test_a_data_folder_gains_onsets_in_place_and_keeps_its_own(tmp_path):
    data = tmp_path / "data"
    corpora.data_folder(data, corpora.speech(1))
    cli("prepare", data, "--out", tmp_path / "first", status=0)
    own = [(row["id"], row["mfa_speech_start"]) for row in read_csv(tmp_path / "first/manifest/test1_streaming.csv")]
    write_csv(data / "manifest/test1_streaming.csv", [("id", "mfa_speech_start"), own[0]])
    before = corpora.contents(data)

    cli("prepare", data, "--out", data, status=0)

    assert before.items() <= corpora.contents(data).items()
    assert read_csv(data / "manifest/test2_streaming.csv") == read_csv(tmp_path / "first/manifest/test2_streaming.csv")


def test_ids_never_become_paths(tmp_path):
    ids = ["../../outside", "CON", "a", "A", "=1+1"]
    for n in range(len(ids)):
        write_wav(tmp_path / f"corpus/{n}.wav", bytes([n + 1, 0]) * 4000)
    rows = [(id_, f"{n}.wav", "the word") for n, id_ in enumerate(ids)]
    write_csv(tmp_path / "corpus/list.csv", [("id", "audio_filepath", "text"), *rows])
    cli("prepare", tmp_path / "corpus", "--out", tmp_path / "data", "--splits", "test1", "--no-onsets", status=0)
    written = corpora.rows_of(tmp_path / "data")
    assert list(written) == ids
    names = {row["audio_filepath"].removeprefix("audio/test1/").lower() for row in written.values()}
    assert len(names) == len(ids) and "con.wav" not in names and not [name for name in names if "/" in name]


def test_an_interrupted_run_carries_on(tmp_path, monkeypatch):
    for n in range(300):
        write_wav(tmp_path / f"corpus/s{n % 6}/{n}.wav", (n + 1).to_bytes(2, "little") * (1600 + n))
        corpora.append(tmp_path / f"corpus/s{n % 6}/{n}.txt", "the word")
    arguments = ["prepare", tmp_path / "corpus", "--no-onsets", "--out"]
    with monkeypatch.context() as patch:
        patch.setenv("MISHAP", "kill 150")
        cli(*arguments, tmp_path / "data", status=-signal.SIGKILL)
    assert not list(tmp_path.glob("data/manifest/*.csv"))

    assert "of 300 clips are converted already" in cli(*arguments, tmp_path / "data", status=0).text

    cli(*arguments, tmp_path / "whole", status=0)
    for part in "manifest", "audio":
        assert corpora.contents(tmp_path / "data" / part) == corpora.contents(tmp_path / "whole" / part)


def test_a_folder_that_was_prepared_with_format_2_can_be_divided_anew(data, tmp_path):
    stored = shutil.copytree(TESTS / "stored/format2/prepared", tmp_path / "stored")
    cli("bundle", "--data", stored, status=0)
    cli("prepare", data, "--out", stored, "--splits", "a=1,b=1", "--no-onsets", status=0)
    assert sorted(os.listdir(stored / "audio")) == ["a", "b"] and len(corpora.rows_of(stored)) == 12
