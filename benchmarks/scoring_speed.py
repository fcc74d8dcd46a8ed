"""`asr-challenge score` beside the baseline, and at ten times the size. Each time is the median of RUNS."""

import csv
import json
import sys
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import make_transcripts
from measuring import COMMAND, measure

UTTERANCES = 18_825
RUNS = 5


def long_call(folder: Path) -> Path:
    """The first 10,000 words as one utterance, about an hour of speech, with one word that nobody could make out."""
    texts = []
    for name, column in ("bench.csv", "text"), ("bench.predict.csv", "raw_hypos"):
        with (folder / "1" / name).open(encoding="utf-8", newline="") as file:
            texts.append([row[column] for row in csv.DictReader(file)])
    words = accumulate(len(text.split()) for text in texts[0])
    rows = next(number for number, count in enumerate(words, 1) if count >= 10_000)
    said, heard = (" ".join(each[:rows]) for each in texts)
    with (folder / "call.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("reference", "hypothesis"), ("{u:} " + said, heard)])
    return folder / "call.csv"


def main(folder: Path) -> None:
    files = {}
    for times in 1, 10:
        make_transcripts.write(folder / str(times), times * UTTERANCES, seed=1)
        files[times] = folder / f"{times}/bench.csv", folder / f"{times}/bench.predict.csv"
    commands: dict[str, list[object]] = {
        "--help": [COMMAND, "--help"],
        "baseline": [sys.executable, Path(__file__).with_name("baseline.py"), *files[1]],
        "score": [COMMAND, "score", *files[1], "--out", folder / "out"],
        "score, basic": [COMMAND, "score", *files[1], "--normalizer", "basic", "--out", folder / "basic"],
        "score, whisper": [COMMAND, "score", *files[1], "--normalizer", "whisper", "--out", folder / "whisper"],
        "one long call": [COMMAND, "score", *[long_call(folder)] * 2, "--out", folder / "call"],
        "score, 10 times": [COMMAND, "score", *files[10], "--out", folder / "out10"],
    }
    rounds = [{name: measure(*command) for name, command in commands.items()} for _ in range(RUNS)]
    cpu = {name: median(each[name].cpu_s for each in rounds) for name in commands}
    for name in commands:
        wall, memory = median(each[name].wall_s for each in rounds), max(each[name].memory_mb for each in rounds)
        print(f"{name:16} {cpu[name]:6.2f} s CPU {wall:6.2f} s wall {memory:5.0f} MB")
    print(f"The baseline takes {cpu['baseline'] / cpu['score']:.1f} times our CPU time.")
    print(f"Ten times the size takes {cpu['score, 10 times'] / cpu['score']:.1f} times as long.")
    print("CER {cer:.5f}, WER {wer:.5f}".format_map(json.loads((folder / "out/scores.json").read_bytes())))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
