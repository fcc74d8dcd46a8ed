"""A data folder only grows more right."""

import shutil
from pathlib import Path

import corpora
from conftest import TESTS, cli, read_csv, write_csv, write_wav

DATA = Path("data")


def make_corpus(name, clips, speakers):
    rows = [("id", "speaker", "audio_filepath", "text", "mfa_speech_start")]
    for n in range(clips):
        tone = b"".join((9000 * sign + n + len(name)).to_bytes(2, "little", signed=True) * 40 for sign in (1, -1))
        write_wav(Path(name, f"{n}.wav"), bytes(16_000) + tone * (100 + n * 37 % 200))
        rows.append((f"{name}{n}", f"{name}-speaker{n % speakers}", f"{n}.wav", f"the {name} word {n}", 0.5))
    return write_csv(Path(name, "list.csv"), rows)


def withdraw(table, *ids):
    lines = table.read_text().splitlines(keepends=True)
    table.write_text("".join(line for line in lines if line.partition(",")[0] not in ids))


def splits_of_speakers():
    return {row["speaker"]: row["split"] for row in corpora.rows_of(DATA).values()}


def streamed():
    return {row["id"] for path in DATA.glob("manifest/*_streaming.csv") for row in read_csv(path)}


def test_a_split_from_another_corpus_is_added_to_those_that_are_there():
    cli("prepare", make_corpus("private", 24, 6), "--out", DATA, "--no-onsets", status=0)
    before = {name: contents for name, contents in corpora.contents(DATA).items() if "test" in str(name)}
    public = make_corpus("public", 8, 2)

    assert "from another corpus" in cli("prepare", public, "--out", DATA, "--no-onsets", status=2).text
    cli("prepare", public, "--splits", "Dev", "--out", DATA, "--no-onsets", status=0)

    assert before.items() <= corpora.contents(DATA).items()
    assert set(splits_of_speakers().values()) == {"Dev", "test1", "test2"}
    assert all(name in (DATA / "prepare.html").read_text() for name in ("Dev", "test1", "test2"))


def test_withdrawn_clips_move_no_speaker_and_no_streamed_clip():
    table = make_corpus("private", 400, 40)
    cli("prepare", table, "--out", DATA, status=0)
    speakers, subset = splits_of_speakers(), streamed()
    gone = [min(subset), min(corpora.rows_of(DATA).keys() - subset)]
    withdraw(table, *gone)

    cli("prepare", table, "--out", DATA, status=0)

    assert splits_of_speakers() == speakers and streamed() == subset - {gone[0]}
    assert len(corpora.rows_of(DATA)) == len(list(DATA.rglob("*.wav"))) == 398
    assert "were made anew" in cli("prepare", table, "--out", DATA, "--seed", 1, status=0).text
    assert splits_of_speakers() != speakers


def test_a_corrected_onset_stays_and_so_does_the_list_of_what_was_dropped():
    table = make_corpus("private", 24, 6)
    Path("private/0.wav").write_text("not audio")
    cli("prepare", table, "--out", DATA, status=0)
    streaming = DATA / "manifest/test1_streaming.csv"
    rows = read_csv(streaming)
    rows[0]["mfa_speech_start"] = "0.51"
    write_csv(streaming, [rows[0].keys(), *(row.values() for row in rows)])

    for corpus in DATA, table:
        cli("prepare", corpus, "--out", DATA, status=0)
        assert read_csv(streaming) == rows
        assert [row["id"] for row in read_csv(DATA / "dropped.csv")] == ["private0"]
        assert "dropped.csv" in (DATA / "prepare.html").read_text()


def test_folders_that_were_stored_keep_their_splits(data, tmp_path):
    for stored in TESTS.glob("stored/*/prepared"):
        copy = shutil.copytree(stored, tmp_path / stored.parent.name)
        cli("prepare", data, "--out", copy, "--no-onsets", status=0)
        assert corpora.rows_of(copy) == corpora.rows_of(stored)
        assert read_csv(copy / "manifest/test1_streaming.csv") == read_csv(stored / "manifest/test1_streaming.csv")
