"""How fast `prepare` gets through a corpus of SAPC2's size. It writes about 7 GB to the temporary folder."""

import csv
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr

import known_onsets
from measuring import COMMAND, measure_tree

CLIPS, SPEAKERS, RATE = 19_000, 300, 44_100


def make_corpus(folder: Path) -> float:
    """Returns its length in seconds. Each speaker's clips are links to one recording, which no other speaker has."""
    speech, random, seconds = list(known_onsets.english()), np.random.default_rng(1), 0.0
    rows = [("file_name", "text", "speaker", "etiology")]
    for speaker in range(SPEAKERS):
        said = [speech[index] for index in random.choice(len(speech), 3)]
        pcm, _ = known_onsets.with_lead(np.concatenate([each.samples for each in said]), "clean", random)
        samples = np.frombuffer(pcm, "<i2") / 32768
        first = folder / f"{speaker}.flac"
        soundfile.write(first, soxr.resample(samples, known_onsets.RATE, RATE), RATE)
        for clip in range(speaker, CLIPS, SPEAKERS):
            if clip != speaker:
                os.link(first, folder / f"{clip}.flac")
            rows.append((f"{clip}.flac", " ".join(each.text for each in said), f"s{speaker}", "ABCDE"[speaker % 5]))
            seconds += len(samples) / known_onsets.RATE
    with (folder / "metadata.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return seconds


def main(folder: Path) -> None:
    (folder / "corpus").mkdir()
    seconds = make_corpus(folder / "corpus")
    used = measure_tree(COMMAND, "prepare", folder / "corpus", "--out", folder / "data")
    print(
        f"{CLIPS:,} FLAC clips at {RATE:,} Hz, {seconds / 3600:.1f} hours: {used.wall_s:.0f} s, which is "
        f"{seconds / used.wall_s:,.0f} times real time; {used.memory_mb:.0f} MB in all its processes"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
