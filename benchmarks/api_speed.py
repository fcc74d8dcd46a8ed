"""wer() and cer() beside their peers, in one process. Each time is the least CPU time of RUNS.

Every peer is given the same lower-casing, and must give the same rate.
"""

import csv
import math
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import agwer
import jiwer
import werx

import make_transcripts
from asr_scoring import Settings, cer, normalize, wer

RUNS = 7
PLAIN = Settings(normalizer="plain")
HOUR_WORDS = 10_000


def compare(work: str, contestants: dict[str, Callable[[], float]]) -> None:
    """Ours comes first, and gives percent."""
    seconds, rates = dict.fromkeys(contestants, math.inf), {}
    for _ in range(RUNS):
        for name, compute in contestants.items():
            started = time.process_time()
            rates[name] = compute() * (1 if name == "ours" else 100)
            seconds[name] = min(seconds[name], time.process_time() - started)
    if not all(math.isclose(rate, rates["ours"]) for rate in rates.values()):
        raise SystemExit(f"{work}: the rates differ: {rates}")
    print(f"{work}: " + ", ".join(f"{name} {each:.3f} s" for name, each in seconds.items()))


def lower(texts: list[str]) -> list[str]:
    return [text.lower() for text in texts]


def main(folder: Path) -> None:
    make_transcripts.write(folder, 18_825, seed=1)
    texts = []
    for name, column in ("bench.csv", "text"), ("bench.predict.csv", "raw_hypos"):
        with (folder / name).open(encoding="utf-8", newline="") as file:
            texts.append([normalize(row[column]) for row in csv.DictReader(file)])
    pairs = [(said, heard) for said, heard in zip(*texts, strict=True) if said]
    said, heard = map(list, zip(*pairs, strict=True))
    compare(
        f"wer() on {len(pairs):,} pairs",
        {
            "ours": lambda: wer(said, heard, PLAIN),
            "werx": lambda: werx.wer(lower(said), lower(heard)),
            "agwer": lambda: agwer.wer(lower(said), lower(heard)),
        },
    )
    compare(
        "cer() on them",
        {"ours": lambda: cer(said, heard, PLAIN), "agwer": lambda: agwer.cer(lower(said), lower(heard))},
    )
    compare(
        "wer() once for each pair",
        {
            "ours": lambda: sum(wer(a, b, PLAIN) for a, b in pairs),
            "jiwer": lambda: sum(jiwer.wer(a.lower(), b.lower()) for a, b in pairs),
        },
    )
    step = len(pairs) * HOUR_WORDS // sum(len(text.split()) for text in said)
    long_said, long_heard = (
        [" ".join(" ".join(each[first : first + step]).split()) for first in range(0, 30 * step, step)]
        for each in (said, heard)
    )
    compare(
        "wer() on 30 hour-long texts",
        {
            "ours": lambda: wer(long_said, long_heard, PLAIN),
            "jiwer": lambda: jiwer.wer(lower(long_said), lower(long_heard)),
        },
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
