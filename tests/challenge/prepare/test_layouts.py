"""Each layout goes from `prepare` to `bundle`, and rows that cannot be used are listed."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import soundfile

import corpora
from asr_challenge import assets
from conftest import cli, read_csv, read_json

WITHOUT_OWN_SPLITS = (corpora.common_voice, corpora.table, corpora.text_files)
WITHOUT_COLUMNS = (corpora.librispeech, corpora.text_files)


@pytest.mark.parametrize("layout", corpora.LAYOUTS)
def test_a_layout_goes_from_prepare_to_bundle(layout, tmp_path):
    spoken, corpus, data = corpora.speech(), tmp_path / "corpus", tmp_path / "data"
    ids = layout(corpus, spoken)
    before = corpora.contents(corpus)

    done = cli("prepare", corpus, "--out", data, status=0)

    assert corpora.contents(corpus) == before and "Dropped" not in done.text
    rows = corpora.rows_of(data)
    assert sorted(rows) == sorted(ids)
    for id_, each in zip(ids, spoken, strict=True):
        assert (rows[id_]["speaker"], rows[id_]["text"]) == (each.speaker, each.text)
        assert layout in WITHOUT_OWN_SPLITS or rows[id_]["split"] == each.split
        assert layout in WITHOUT_COLUMNS or rows[id_]["etiology"] == each.etiology
        written = soundfile.info(data / rows[id_]["audio_filepath"])
        assert (written.samplerate, written.channels) == (16_000, 1)
        assert written.duration == pytest.approx(soundfile.info(each.path).duration, abs=0.06)
    assert len({(row["speaker"], row["split"]) for row in rows.values()}) == 4
    assert all(read_csv(data / f"manifest/{split}_streaming.csv") for split in ("test1", "test2"))
    assert "onset" not in cli("bundle", "--data", data, status=0).text


@pytest.mark.long
def test_a_corpus_goes_on_to_a_scored_streaming_run(tmp_path):
    corpora.librispeech(tmp_path / "corpus", corpora.speech(1))
    cli("prepare", tmp_path / "corpus", "--out", tmp_path / "data", status=0)
    first = read_csv(tmp_path / "data/manifest/test2_streaming.csv")[0]["id"]
    kit = assets.STARTING_KITS / "track2"
    cli("run", kit, "--data", tmp_path / "data", "--ids", first, "--python", sys.executable, "--out", "run")
    scores = read_json(tmp_path / "cwd/run/scores.json")
    assert scores["cer"] < 60 and scores["ttft_stable_ms"] > 0


def test_rows_that_cannot_be_used_are_all_listed_with_their_reasons(tmp_path):
    corpus = tmp_path / "corpus"
    ids = corpora.nemo(corpus, corpora.speech())
    (corpus / "wavs/broken.wav").write_text("not audio")
    for row in (
        {"audio_filepath": "wavs/missing.wav", "text": "gone"},
        {"audio_filepath": "wavs/broken.wav", "text": "noise"},
        {"audio_filepath": "wavs/clip5.wav", "text": " "},
        {"audio_filepath": "wavs/clip6.wav", "text": "late", "offset": "soon"},
    ):
        corpora.append(corpus / "test1_manifest.json", json.dumps(row))
    corpora.append(corpus / "test1_manifest.json", '{"audio_filepath": ')

    done = cli("prepare", corpus, "--out", tmp_path / "data", "--no-onsets", status=0)

    assert sorted(corpora.rows_of(tmp_path / "data")) == sorted(ids)
    dropped = {row["where"]: row["reason"] for row in read_csv(tmp_path / "data/dropped.csv")}
    reasons = ["no audio", "audio that cannot be used", "no transcript", *["a row that cannot be read"] * 2]
    assert dropped == {f"test1_manifest.json, row {row}": reason for row, reason in enumerate(reasons, 5)}
    assert all(reason in done.text for reason in reasons)


@pytest.mark.parametrize(
    ("source", "is_used"),
    [
        ("sox raw/a.wav -r 16000 -t wav - |", True),
        ("raw/a.wav", True),
        ("sox raw/a.wav -t wav - speed 1.1 |", False),
        ("touch ran; flac -c -d raw/a.wav |", False),
        ("flac -c -d raw/a.wav $(touch ran) |", False),
    ],
)
def test_a_command_in_wav_scp_is_never_run(tmp_path, source, is_used):
    corpus, spoken = tmp_path / "corpus", corpora.speech()
    corpora.kaldi(corpus, spoken[:-1])
    corpora.save(spoken[-1], corpus / "raw/a.wav")
    for name, line in ("wav.scp", f"a {source}"), ("segments", "a-1 a 0 1"), ("text", "a-1 the"):
        corpora.append(corpus / "data/test2" / name, line)

    done = cli("prepare", corpus, "--out", tmp_path / "data", "--no-onsets", status=0)

    assert ("a-1" in corpora.rows_of(tmp_path / "data")) == is_used
    assert ("Commands are never run" in done.text) != is_used
    assert not list(tmp_path.rglob("ran"))


def test_an_unknown_layout_is_shown_the_known_ones(tmp_path):
    corpora.append(tmp_path / "corpus/part1.zip", "")
    done = cli("prepare", tmp_path / "corpus", "--out", tmp_path / "data", status=2)
    assert all(name in done.text for name in ("Kaldi", "Common Voice", "LibriSpeech", "NeMo", "Unpack them first"))
    assert not (tmp_path / "data").exists()


def test_a_table_as_excel_saves_it_gives_the_same_manifests(tmp_path):
    spoken = [each._replace(text=f"Café, {each.text}") for each in corpora.speech()]
    for encoding in "utf-8", "utf-8-sig", "utf-16", "cp1252":
        corpora.table(tmp_path / encoding, spoken)
        table = tmp_path / encoding / "transcripts.csv"
        table.write_bytes(table.read_bytes().decode().encode(encoding))
        cli("prepare", table.parent, "--out", tmp_path / f"{encoding}.out", "--no-onsets", status=0)
        assert corpora.rows_of(tmp_path / f"{encoding}.out") == corpora.rows_of(tmp_path / "utf-8.out")


def test_another_language_must_be_named_and_then_gets_onsets(tmp_path):
    spoken = [each._replace(text="Hôm nay trời rất đẹp và tôi muốn đi dạo") for each in corpora.speech(1)]
    corpora.table(tmp_path / "corpus", spoken)
    assert "--language" in cli("prepare", tmp_path / "corpus", "--out", tmp_path / "data", status=2).text
    done = cli("prepare", tmp_path / "corpus", "--out", tmp_path / "data", "--language", "vi", status=0)
    assert "language: vi" in done.text
    streamed = read_csv(tmp_path / "data/manifest/test1_streaming.csv")
    assert {row["onset_from"] for row in streamed} == {"pitch and voice detector"}


def prepared(corpus, status=0):
    done = cli(
        "prepare", corpus, "--out", "data", "--splits", "test1", "--no-onsets", "--language", "ru", status=status
    )
    done.rows = corpora.rows_of(Path("data"))
    return done


def test_a_manifest_in_another_form_is_not_passed_over(tmp_path):
    corpora.nemo(tmp_path / "corpus", corpora.speech())
    manifest = tmp_path / "corpus/test1_manifest.json"
    manifest.write_text(f"[{','.join(manifest.read_text().splitlines())}]")
    assert "is not JSON Lines" in prepared(manifest.parent, status=2).text


def test_each_row_with_a_stray_delimiter_is_listed(tmp_path):
    corpora.table(tmp_path / "corpus", corpora.speech())
    for _ in range(2):
        corpora.append(tmp_path / "corpus/transcripts.csv", "a.wav;one;two;three;four")
    assert "2 with a row that cannot be read" in prepared(tmp_path / "corpus").text


def test_a_table_and_text_files_together_need_a_choice(tmp_path):
    corpus = tmp_path / "corpus"
    corpora.save(corpora.speech()[0], corpus / "waves/s1/a.wav")
    corpora.append(corpus / "waves/s1/a.txt", "0 46797 As it was said.")
    assert prepared(corpus).rows["a"]["text"] == "As it was said."
    corpora.append(corpus / "prompts.txt", "a|Привет, большой мир.")
    assert "give it as the corpus" in prepared(corpus, status=2).text
    shutil.rmtree("data")
    assert prepared(corpus / "prompts.txt").rows["a"]["text"] == "Привет, большой мир."


def test_one_manifest_of_a_data_folder_can_be_the_corpus(tmp_path):
    corpora.data_folder(tmp_path / "corpus", corpora.speech())
    assert len(prepared(tmp_path / "corpus/manifest/test2.csv").rows) == 4


@pytest.mark.parametrize(
    ("folders", "splits", "speakers"),
    [
        (["Dev", "Anna", "Val_2", "Bob"], {"test1", "test2"}, {"Dev", "Anna", "Val_2", "Bob"}),
        (["dev/Anna", "test/Dev", "test/Bob", "test/Cleo"], {"dev", "test"}, {"Anna", "Dev", "Bob", "Cleo"}),
        (["dev/Anna", "val/Bob"], {"dev", "val"}, {"Anna", "Bob"}),
    ],
)
def test_a_speaker_named_dev_is_no_split(tmp_path, folders, splits, speakers):
    for number, (folder, spoken) in enumerate(zip(folders, corpora.speech(), strict=False)):
        corpora.save(spoken, tmp_path / f"corpus/{folder}/{number}.wav")
        corpora.append(tmp_path / f"corpus/{folder}/{number}.txt", spoken.text)
    cli("prepare", tmp_path / "corpus", "--out", "data", "--no-onsets", status=0)
    rows = corpora.rows_of(Path("data")).values()
    assert ({row["split"] for row in rows}, {row["speaker"] for row in rows}) == (splits, speakers)
