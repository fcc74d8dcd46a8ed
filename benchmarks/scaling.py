"""How commands bear large inputs, each beside what it is held to. Each time is the CPU time of one run."""

import csv
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import make_transcripts
from asr_challenge import assets
from measuring import COMMAND, measure
from rescoring_speed import UTTERANCES, write_system

MODEL = "class Model:\n    def predict(self, wav_path):\n        return 'hello'\n"


def write_csv(path: Path, rows: list[tuple[object, ...]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def alternations(folder: Path) -> None:
    chance = random.Random(1)
    words = [*make_transcripts.COMMON * 20, *make_transcripts.vocabulary(chance)[:1000]]
    for lines, length in (10, 1_000), (10, 10_000), (19_000, 17):
        with (folder / "ref.trn").open("w") as references, (folder / "hyp.trn").open("w") as hypotheses:
            for line in range(lines):
                said = chance.choices(words, k=length)
                written = (
                    f"{{ {chance.choice(words)} / {word} }}" if chance.random() < 0.05 else word for word in said
                )
                print(*written, f"(u{line})", file=references)
                print(
                    *(chance.choice(words) if chance.random() < 0.2 else word for word in said),
                    f"(u{line})",
                    file=hypotheses,
                )
        used = measure(COMMAND, "score", folder / "ref.trn", folder / "hyp.trn", "--out", folder / "out")
        print(f".trn with alternations, {lines:,} lines of {length:,} words: {used.cpu_s:.1f} s")


def run_of(folder: Path, data: Path, *more: object) -> float:
    options = (
        "--competition",
        "track1",
        "--data",
        data,
        "--splits",
        "test1",
        "--python",
        sys.executable,
        "--out",
        folder / "run",
    )
    return measure(COMMAND, "run", folder / "model", *options, *more).cpu_s


def ten_clips(folder: Path) -> None:
    sound = np.random.default_rng(1).integers(-3000, 3000, 3600 * 16_000, np.int16)
    wavs, segments = folder / "wavs", folder / "segments"
    write_csv(
        wavs / "manifest/test1.csv", [("id", "audio_filepath", "text"), *((n, f"{n}.wav", "hello") for n in range(10))]
    )
    rows = [(n, f"{n}.flac", "hello", 3000, 10) for n in range(10)]
    write_csv(segments / "manifest/test1.csv", [("id", "audio_filepath", "text", "offset", "duration"), *rows])
    soundfile.write(folder / "hour.flac", sound, 16_000)
    for n in range(10):
        soundfile.write(wavs / f"{n}.wav", sound[n : n + 160_000], 16_000)
        (segments / f"{n}.flac").hardlink_to(folder / "hour.flac")
    run_of(folder, wavs)  # It makes the environment.
    on_wavs, first, again = (run_of(folder, data, "--limit", 10) for data in (wavs, segments, segments))
    print(f"run --limit 10: WAVs {on_wavs:.1f} s; segments of hour-long FLACs {first:.1f} s, and again {again:.1f} s")


def many_files(folder: Path) -> None:
    pack = (COMMAND, "pack", folder / "model", "--competition", "track1", "--python", sys.executable, "--out")
    measure(*pack, folder / "small.zip")  # It makes the environment.
    small_run, small_pack = run_of(folder, assets.DEMO_DATA), measure(*pack, folder / "small.zip").cpu_s
    for n in range(50_000):
        path = folder / f"model/package{n // 100}/module{n}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"value_{n}_{line} = {n * line}\n" for line in range(100)))
    copying = measure("cp", "-r", folder / "model", folder / "copy").cpu_s
    zipping = measure("zip", "-qr", folder / "plain.zip", folder / "model").cpu_s
    running, packing = run_of(folder, assets.DEMO_DATA), measure(*pack, folder / "large.zip").cpu_s
    print(f"50,000 files: run {running:.1f} s ({small_run:.1f} with one file), and cp -r {copying:.1f} s")
    print(f"50,000 files: pack {packing:.1f} s ({small_pack:.1f} with one file), and zip {zipping:.1f} s")


def many_runs(folder: Path) -> None:
    make_transcripts.write(folder, UTTERANCES, seed=1)
    runs = [folder / f"scored/{number}" for number in range(26)]
    (folder / "manifest").mkdir()
    (folder / "bench.csv").rename(folder / "manifest/bench.csv")
    for number in range(len(runs)):
        write_system((folder, number))
    subprocess.run(
        [COMMAND, "rescore", folder / "runs", "--data", folder, "--out", folder / "scored"],
        check=True,
        capture_output=True,
    )
    for name, more in ("compare", ()), ("compare --out", ("--out", folder / "compared")):
        two, every = (measure(COMMAND, "compare", *chosen, *more) for chosen in (runs[:2], runs))
        print(f"{name}: 2 runs {two.cpu_s:.1f} s; 26 runs {every.cpu_s:.1f} s and {every.memory_mb:.0f} MB")


if __name__ == "__main__":
    # A process's peak memory counts that of its parent, so the one that reports it comes first.
    for benchmark in many_runs, alternations, ten_clips, many_files:
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with TemporaryDirectory() as temporary:
                Path(temporary, "model").mkdir()
                Path(temporary, "model/model.py").write_text(MODEL)
                benchmark(Path(temporary))
