"""`asr-challenge rescore` beside the baseline, on 600 systems that each make errors of their own.

rescoring_speed.py [SYSTEMS]
"""

import csv
import json
import random
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import make_transcripts
from asr_challenge.parallel import in_parallel
from measuring import COMMAND, measure, measure_tree

UTTERANCES = 18_825
SYSTEMS = 600
_CHECKED = 3


def write_system(place: tuple[Path, int]) -> None:
    """It changes words in most of the utterances, from 5% to 25% of them."""
    folder, number = place
    chance = random.Random(number)
    words = [*make_transcripts.COMMON * 40, *make_transcripts.TRICKY * 3, *make_transcripts.vocabulary(chance)[:1000]]
    rate = chance.uniform(0.05, 0.25)
    with (folder / "bench.predict.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    changed = [
        (id_, " ".join(chance.choice(words) if chance.random() < rate else word for word in text.split()))
        for id_, text in rows
    ]
    (folder / f"runs/{number}").mkdir(parents=True)
    with (folder / f"runs/{number}/bench.predict.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *changed])


def main(folder: Path, systems: int) -> None:
    make_transcripts.write(folder, UTTERANCES, seed=1)
    (folder / "manifest").mkdir()
    manifest = (folder / "bench.csv").rename(folder / "manifest/bench.csv")
    list(in_parallel(write_system, [(folder, number) for number in range(systems)]))

    def baseline(number: int) -> float:
        script = Path(__file__).with_name("baseline.py")
        return measure(sys.executable, script, manifest, folder / f"runs/{number}/bench.predict.csv").cpu_s

    before = [baseline(number) for number in range(_CHECKED)]
    used = measure_tree(COMMAND, "rescore", folder / "runs", "--data", folder, "--out", folder / "out")
    theirs, ours = median([*before, *map(baseline, range(_CHECKED))]), used.cpu_s / systems
    print(f"{systems} systems: {used.wall_s:.0f} s, and {used.memory_mb:.0f} MB in all its processes.")
    print(
        f"CPU time for each: {ours:.2f} s. The baseline takes {theirs:.1f} s, which is {theirs / ours:.1f} times that."
    )
    for number in range(_CHECKED):
        measure(COMMAND, "score", manifest, folder / f"runs/{number}/bench.predict.csv", "--out", folder / "alone")
        alone, among = (
            json.loads((folder / name / "metrics.json").read_bytes()) for name in ("alone", f"out/{number}")
        )
        if alone != among:
            raise SystemExit(f"System {number} has other figures than `score` gives it.")
    print(f"The first {_CHECKED} have the same metrics.json as `score` gives them.")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else SYSTEMS)
