"""`prepare` and `bundle` both name data that would make a competition unfair."""

import shutil

import pytest

from asr_challenge import assets
from conftest import cli, read_csv, write_csv


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(assets.DEMO_DATA, tmp_path / "demo")


def said_by_both(data, is_refused):
    prepared = cli("prepare", data, "--out", data.with_name("prepared"), status=int(is_refused))
    return prepared.text, cli("bundle", "--data", data, status=2 * is_refused).text


def rewrite(path, change):
    rows = [change(number, row) for number, row in enumerate(read_csv(path))]
    write_csv(path, [rows[0].keys(), *(row.values() for row in rows)])


def test_the_same_audio_under_other_names(demo):
    for one, other in zip(*(sorted((demo / "audio" / split).iterdir()) for split in ("test1", "test2")), strict=True):
        shutil.copy(one, other)
    assert all("test1 and test2 have the same audio in 12" in text for text in said_by_both(demo, is_refused=True))


def test_the_same_speaker(demo):
    rewrite(
        demo / "manifest/test2.csv", lambda number, row: {**row, "speaker": row["speaker"] if number else "synth00"}
    )
    assert all("have the same speakers: 'synth00'" in text for text in said_by_both(demo, is_refused=False))


@pytest.mark.parametrize(("onset", "evidence"), [(0, "it is silent there"), (2, "a voice is heard from")])
def test_onsets_that_the_audio_contradicts(demo, onset, evidence):
    for split in "test1", "test2":
        rewrite(demo / f"manifest/{split}_streaming.csv", lambda _, row: {**row, "mfa_speech_start": onset})
    assert all(evidence in text for text in said_by_both(demo, is_refused=True))


def test_the_demo_is_sound_and_says_what_it_is(demo):
    assert not [text for text in said_by_both(demo, is_refused=False) if "the same" in text or "contradicts" in text]
    assert "This is the demo" in cli("bundle", status=0).text
