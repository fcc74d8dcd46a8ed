"""Corpora as their makers ship them, channels, and what `prepare` must say about a corpus."""

import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import soundfile

import corpora
from conftest import cli, read_csv, write_csv, write_wav

SPOKEN = corpora.speech()
CORPUS = Path("corpus")


def prepared(*flags, status=0, corpus=CORPUS):
    done = cli("prepare", corpus, "--out", "data", "--no-onsets", *flags, status=status)
    done.rows = corpora.rows_of(Path("data"))
    return done


def samples_of(row):
    return soundfile.read(Path("data", row["audio_filepath"]), dtype="int16")[0]


def assert_as_spoken(rows, ids, speakers=True):
    assert sorted(rows) == sorted(ids)
    for id_, each in zip(ids, SPOKEN, strict=True):
        assert (rows[id_]["text"], rows[id_]["speaker"]) == (each.text, each.speaker * speakers)
        assert np.array_equal(samples_of(rows[id_]), soundfile.read(each.path, dtype="int16")[0])


def test_torgo():
    for speaker, microphones in ("F/F01", ["headMic", "arrayMic"]), ("MC/MC02", ["arrayMic"]):
        session = CORPUS / speaker / "Session2_3"
        prompts = ["tear [as in tear up that paper]", "The quick fox.", "xxx", "input/images/a.jpg", "[say Ah-P-Eee]"]
        for number, prompt in enumerate(prompts):
            corpora.append(session / f"prompts/000{number}.txt", prompt)
            for name in microphones:
                corpora.save(SPOKEN[number + 3 * (len(microphones) - 1)], session / f"wav_{name}/000{number}.wav")
    (CORPUS / "F/F01/Session2_3/wav_headMic/0001.wav").write_bytes(b"RIFF")

    done = prepared()

    assert {id_: (row["text"], row["etiology"], row["microphone"]) for id_, row in done.rows.items()} == {
        "F01_Session2_3_0000": ("tear", "Dysarthria", "headMic"),
        "F01_Session2_3_0001": ("The quick fox.", "Dysarthria", "arrayMic"),
        "MC02_Session2_3_0000": ("tear", "Control", "arrayMic"),
        "MC02_Session2_3_0001": ("The quick fox.", "Control", "arrayMic"),
    }
    assert "6 with no transcript" in done.text and "has no utterance with etiology 'Control'" in done.text


def test_fleurs():
    for number, each in enumerate(SPOKEN):
        split = {"test1": "dev", "test2": "test"}[each.split]
        corpora.save(each, CORPUS / f"de_de/audio/{split}/90{number}.wav")
        corpora.append(CORPUS / f"de_de/{split}.tsv", f"{number // 2}\t90{number}.wav\t{each.text}\tx\tx |\t99\tMALE")
    done = prepared()
    assert_as_spoken(done.rows, [f"90{number}" for number in range(8)], speakers=False)
    assert {row["split"] for row in done.rows.values()} == {"dev", "test"} and "language: de" in done.text


@pytest.mark.parametrize("form", ["ids", "one id for a sentence", "no names"])
def test_parquet_with_the_audio_inside(form):
    (CORPUS / "data").mkdir(parents=True)
    rows = [
        {
            "audio": {"bytes": each.path.read_bytes(), "path": None if form == "no names" else f"{number}.wav"},
            "transcription": each.text,
            "speaker_id": each.speaker,
            "start_time": 700.5,
            **({"id": f"u{number}"} if form == "ids" else {}),
        }
        for number, each in enumerate(SPOKEN)
    ]
    if form == "one id for a sentence":
        rows = [{**row, "id": 7, "transcription": SPOKEN[0].text} for row in rows]
    for split, part in ("validation", rows[:4]), ("test", rows[4:]):
        table = pyarrow.Table.from_pylist(part)
        pyarrow.parquet.write_table(table, CORPUS / f"data/{split}-00000-of-00001.parquet", row_group_size=3)

    done = prepared()

    assert len(done.rows) == 8 and {row["split"] for row in done.rows.values()} == {"validation", "test"}
    if form == "ids":
        assert_as_spoken(done.rows, [f"u{number}" for number in range(8)])


def write_lines(path, objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(json.dumps(each) + "\n" for each in objects).encode()))


def call(path, first=SPOKEN[0], second=SPOKEN[4], **options):
    """One speaker on each channel, after a second of silence."""
    sides = [np.pad(soundfile.read(each.path, dtype="int16")[0][:24_000], (16_000, 0)) for each in (first, second)]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.column_stack(sides), 16_000, **options)
    return sides


@pytest.mark.parametrize("form", ["cuts", "supervisions"])
def test_lhotse(form):
    sides = call(CORPUS / "call.flac")
    recording = {"id": "call", "sources": [{"type": "file", "channels": [0, 1], "source": "/elsewhere/call.flac"}]}
    common = {"recording_id": "call", "duration": 1.5, "text": "good day", "custom": {"Etiology": "ALS"}}
    listed = [{"id": f"s{n}", "channel": n, "speaker": f"p{n}", "start": 1.0, **common} for n in (0, 1)]
    if form == "cuts":
        cuts = [
            {"id": "c", "start": 0.75, "recording": recording, "supervisions": [{**each, "start": 0.25}]}
            for each in listed
        ]
        write_lines(CORPUS / "calls_cuts_dev.jsonl.gz", cuts)
    else:
        write_lines(CORPUS / "calls_supervisions_dev.jsonl.gz", listed)
        write_lines(CORPUS / "calls_recordings_dev.jsonl.gz", [recording])
    rows = prepared("--splits", "dev").rows
    for number, side in enumerate(sides):
        assert np.array_equal(samples_of(rows[f"s{number}"]), side[16_000:])
        assert (rows[f"s{number}"]["speaker"], rows[f"s{number}"]["etiology"]) == (f"p{number}", "ALS")


@pytest.mark.parametrize("names", ["AB", "01", "12", ("left", "right")])
def test_a_column_of_channels(names):
    sides = call(CORPUS / "call.wav")
    rows = [(f"u{n}", "call.wav", names[n], f"p{n}", "good day") for n in (0, 1)]
    write_csv(CORPUS / "list.csv", [("id", "file_name", "channel", "speaker", "text"), *rows])
    rows = prepared().rows
    assert all(np.array_equal(samples_of(rows[f"u{n}"]), sides[n]) for n in (0, 1))


def test_a_channel_that_could_be_either_is_not_guessed():
    call(CORPUS / "call.wav")
    write_csv(CORPUS / "list.csv", [("file_name", "channel", "text"), ("call.wav", 1, "good day")])
    assert "Write A or B" in prepared(status=2).text


def test_sph2pipe_picks_a_channel():
    sides = call(CORPUS / "call.sph", format="NIST", subtype="PCM_16")
    for number, name in enumerate("AB"):
        corpora.append(CORPUS / "wav.scp", f"{name} sph2pipe -f wav -p -c {number + 1} call.sph |")
        corpora.append(CORPUS / "text", f"{name} good day")
    rows = prepared("--splits", "dev").rows
    assert all(np.array_equal(samples_of(rows[name]), side) for name, side in zip("AB", sides, strict=True))


@pytest.mark.parametrize(
    "form", ["{n}\t{speaker}\t{text}", "{n}.wav|{text}|{speaker}", "{n}\t{text}\t{text}", "{n} {text}"]
)
def test_a_table_without_a_header(form):
    for number, each in enumerate(SPOKEN):
        corpora.save(each, CORPUS / f"data_aishell/wav/{each.split}/{each.speaker}/u{number}.wav")
        corpora.append(CORPUS / "data_aishell/transcript/all.tsv", form.format(n=f"u{number}", **each._asdict()))
    assert_as_spoken(prepared().rows, [f"u{number}" for number in range(8)])


@pytest.mark.parametrize("form", ["{n} {speaker} {text}", "{n},{speaker},{text}", "{n}\t{speaker}\t2.5\t{text}"])
def test_a_speaker_is_never_made_part_of_the_text(form):
    for number, each in enumerate(SPOKEN):
        corpora.save(each, CORPUS / f"u{number}.wav")
        corpora.append(CORPUS / "all.txt", form.format(n=f"u{number}", **each._asdict()))
    assert "Add a header" in prepared(status=2).text


def test_nemos_shards_are_not_splits_and_an_unlisted_recording_is_named():
    lines = [json.dumps({"audio_filepath": f"{n}.wav", "text": each.text}) for n, each in enumerate(SPOKEN)]
    for number, line in enumerate(lines):
        corpora.save(SPOKEN[number], CORPUS / f"{number}.wav")
        corpora.append(CORPUS / "tarred_audio_manifest.json", line)
        corpora.append(CORPUS / f"sharded_manifests/manifest_{number % 2}.json", line)
    corpora.save(SPOKEN[0], CORPUS / "forgotten.wav")
    done = prepared()
    assert len(done.rows) == 8 and {row["split"] for row in done.rows.values()} == {"test1", "test2"}
    assert "lists the recordings 'forgotten.wav'" in done.text


def test_a_reported_spontaneous_clip_is_dropped_and_a_silent_one_is_named():
    rows = [(each.speaker, number, f"{number}.wav", each.text) for number, each in enumerate(SPOKEN)]
    for number, each in enumerate(SPOKEN):
        corpora.save(each, CORPUS / f"audios/{number}.wav")
    write_wav(CORPUS / "audios/5.wav", bytes(64_000))
    header = ("client_id", "audio_id", "audio_file")
    write_csv(CORPUS / "ss-corpus-en.tsv", [(*header, "transcription"), *rows], delimiter="\t")
    write_csv(
        CORPUS / "ss-reported-audios-en.tsv", [(*header, "reason"), ("a", 3, "3.wav", "personal")], delimiter="\t"
    )
    done = prepared()
    assert "3" not in done.rows and read_csv(Path("data/dropped.csv"))[0]["detail"] == "personal"
    assert "a transcript, but no sound: '5'" in done.text


@pytest.mark.parametrize("flags", [("--language", "tr"), ()])
def test_a_table_in_another_code_page_is_refused(flags):
    corpora.save(SPOKEN[0], CORPUS / "a.wav")
    (CORPUS / "list.csv").write_bytes("file_name,locale,text\na.wav,tr,Işığı aç lütfen\n".encode("cp1254"))
    assert "Save it as UTF-8" in prepared(*flags, status=2).text
