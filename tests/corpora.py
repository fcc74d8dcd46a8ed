"""The demo speech, laid out as each of the field's corpora is. Each maker returns the ids that its rows should get."""

import json
import shutil
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from asr_challenge import assets
from conftest import read_csv, write_csv


class Spoken(NamedTuple):
    speaker: str
    number: int
    split: str
    text: str
    etiology: str
    path: object


def speech(speakers_a_split=2):
    """Two utterances for each speaker."""
    found = []
    for split in "test1", "test2":
        rows = sorted(read_csv(assets.DEMO_DATA / f"manifest/{split}.csv"), key=lambda row: row["speaker"])
        for number, row in enumerate(rows[: 2 * speakers_a_split]):
            path = assets.DEMO_DATA / row["audio_filepath"]
            found.append(Spoken(row["speaker"], number, split, row["text"], row["etiology"], path))
    return found


def save(each, target, rate=16_000):
    target.parent.mkdir(parents=True, exist_ok=True)
    if (target.suffix, rate) == (".wav", 16_000):
        return shutil.copy(each.path, target)
    soundfile.write(target, soxr.resample(soundfile.read(each.path)[0], 16_000, rate), rate)
    return target


def append(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(line + "\n")


def speech_accessibility(root, spoken):
    lists, ids = {}, []
    for each in spoken:
        ids.append(f"{each.speaker}_{each.number}_1")
        save(each, root / each.split / each.speaker / f"{ids[-1]}.wav", 44_100)
        path = root / each.split / each.speaker / f"{each.speaker}.json"
        files = lists.setdefault(path, {"Etiology": each.etiology, "Files": []})["Files"]
        files.append({"Filename": f"{ids[-1]}.wav", "Prompt": {"Transcript": f"#dis\n{each.text}"}})
    for path, document in lists.items():
        path.write_text(json.dumps(document, indent=1))
    return ids


def kaldi(root, spoken):
    """One recording for each speaker, cut by `segments`."""
    recordings, ids = defaultdict(list), []
    for each in spoken:
        folder, parts = root / "data" / each.split, recordings[each.speaker]
        if not parts:
            append(folder / "wav.scp", f"{each.speaker} flac -c -d -s raw/{each.speaker}.flac |")
            append(folder / "spk2etiology", f"{each.speaker} {each.etiology}")
        start = sum(map(len, parts))
        parts.append(soundfile.read(each.path, dtype="int16")[0])
        ids.append(f"{each.speaker}-{each.number}")
        append(folder / "segments", f"{ids[-1]} {each.speaker} {start / 16_000} {sum(map(len, parts)) / 16_000}")
        append(folder / "text", f"{ids[-1]} {each.text}")
        append(folder / "utt2spk", f"{ids[-1]} {each.speaker}")
    (root / "raw").mkdir()
    for speaker, parts in recordings.items():
        soundfile.write(root / f"raw/{speaker}.flac", np.concatenate(parts), 16_000)
    return ids


def common_voice(root, spoken):
    ids = [f"common_voice_en_{n}" for n in range(len(spoken))]
    append(root / "en/validated.tsv", "client_id\tpath\tsentence\tup_votes\tetiology\tlocale")
    for id_, each in zip(ids, spoken, strict=True):
        save(each, root / f"en/clips/{id_}.mp3", 32_000)
        append(root / "en/validated.tsv", f"{each.speaker}\t{id_}.mp3\t{each.text}\t2\t{each.etiology}\ten")
    return ids


def librispeech(root, spoken):
    ids = [f"{each.speaker}-7-{each.number:04}" for each in spoken]
    for id_, each in zip(ids, spoken, strict=True):
        chapter = root / each.split / each.speaker / "7"
        save(each, chapter / f"{id_}.flac")
        append(chapter / f"{each.speaker}-7.trans.txt", f"{id_} {each.text}")
    return ids


def audio_folder(root, spoken):
    ids = [f"clip{n}" for n in range(len(spoken))]
    for id_, each in zip(ids, spoken, strict=True):
        save(each, root / each.split / f"{id_}.wav")
        row = {"file_name": f"{id_}.wav", "transcription": each.text, "speaker_id": each.speaker}
        append(root / each.split / "metadata.jsonl", json.dumps({**row, "etiology": each.etiology}))
    return ids


def nemo(root, spoken):
    """With the paths of the computer on which the manifests were made."""
    ids = [f"clip{n}" for n in range(len(spoken))]
    for id_, each in zip(ids, spoken, strict=True):
        save(each, root / f"wavs/{id_}.wav")
        row = {"audio_filepath": f"/gone/corpus/wavs/{id_}.wav", "text": each.text, "speaker": each.speaker}
        append(root / f"{each.split}_manifest.json", json.dumps({**row, "etiology": each.etiology}))
    return ids


def table(root, spoken):
    ids = [f"take {n}" for n in range(len(spoken))]
    rows = [("File", "Transcript", "Speaker", "Etiology")]
    for id_, each in zip(ids, spoken, strict=True):
        save(each, root / f"recordings/{id_}.wav")
        rows.append((f"{id_}.wav", each.text, each.speaker, each.etiology))
    write_csv(root / "transcripts.csv", rows, delimiter=";")
    return ids


def text_files(root, spoken):
    ids = [f"clip{n}" for n in range(len(spoken))]
    for id_, each in zip(ids, spoken, strict=True):
        save(each, root / each.speaker / f"{id_}.wav")
        append(root / each.speaker / f"{id_}.txt", each.text)
    return ids


def data_folder(root, spoken):
    rows = defaultdict(lambda: [("id", "speaker", "etiology", "audio_filepath", "text")])
    ids = [f"u{n}" for n in range(len(spoken))]
    for id_, each in zip(ids, spoken, strict=True):
        save(each, root / f"audio/{id_}.wav")
        rows[each.split].append((id_, each.speaker, each.etiology, f"audio/{id_}.wav", each.text))
    for split, listed in rows.items():
        write_csv(root / f"manifest/{split}.csv", listed)
    return ids


LAYOUTS = [speech_accessibility, kaldi, common_voice, librispeech, audio_folder, nemo, table, text_files, data_folder]


def rows_of(data):
    """Every split's rows by id, each with its split."""
    manifests = [path for path in (data / "manifest").glob("*.csv") if not path.stem.endswith("_streaming")]
    return {row["id"]: {**row, "split": path.stem} for path in manifests for row in read_csv(path)}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
