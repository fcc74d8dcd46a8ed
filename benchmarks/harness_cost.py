"""What the harness itself costs: the clock's error, Pass 1's speed and scaling, and the supervisor's memory."""

import csv
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import older_kernel
from asr_challenge import assets
from asr_challenge.data import audio
from asr_ingestion.machine import procfs, usage
from measuring import COMMAND

# It burns BURN_S of CPU on each chunk, and sends as a partial the times at which its chunks came.
MODEL = """
import time
BURN_S = {burn}

class Model:
    def set_partial_callback(self, callback):
        self.callback = callback

    def reset(self):
        self.arrivals = []

    def accept_chunk(self, chunk):
        self.arrivals.append(time.monotonic())
        while time.monotonic() < self.arrivals[-1] + BURN_S:
            pass
        if len(chunk) < 1600:
            self.callback(str(self.arrivals))

    def input_finished(self):
        return "word"
"""

BARE = """
import sys, numpy, model
recognizer = model.Model()
for path in sys.argv[1:]:
    samples = numpy.fromfile(path, "<i2", offset=44).astype("f4") / 32768
    recognizer.reset()
    for start in range(0, len(samples), 1600):
        recognizer.accept_chunk(samples[start : start + 1600])
    recognizer.input_finished()
"""


class Run(NamedTuple):
    out: Path
    pass1_s: float
    supervisor_mb: float


def make_data(folder: Path, clips: Sequence[Path], streamed: int) -> Path:
    (folder / "manifest").mkdir(parents=True)
    rows = [
        ("id", "audio_filepath", "text", "mfa_speech_start"),
        *((n, clip, "word", 0) for n, clip in enumerate(clips)),
    ]
    for name, listed in ("test2", rows), ("test2_streaming", rows[: 1 + streamed]):
        with (folder / f"manifest/{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(listed)
    return folder


def silence(folder: Path, seconds: float) -> Path:
    audio.write(folder / f"{seconds}.wav", [bytes(2 * round(16_000 * seconds))])
    return folder / f"{seconds}.wav"


def model(folder: Path, burn_s: float) -> Path:
    (folder / f"burn{burn_s}").mkdir(exist_ok=True)
    (folder / f"burn{burn_s}/model.py").write_text(MODEL.format(burn=burn_s))
    return folder / f"burn{burn_s}"


def run(submission: Path, data: Path, workers: int, within: Sequence[str] = ()) -> Run:
    """Pass 1 is timed from its first progress line to the supervisor's exit, model loading included."""
    out = data / "out"
    options = ["--data", data, "--splits", "test2", "--workers", workers, "--python", sys.executable, "--out", out]
    command = list(map(str, [*within, COMMAND, "run", submission, *options]))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        if not any(line.startswith("Pass 1") for line in process.stderr or ()):
            raise SystemExit(f"{command} did not reach Pass 1.")
        started, supervisor, peak = time.monotonic(), usage.descendants(process.pid)[0], 0.0
        while now := procfs.field(f"/proc/{supervisor}/status", "VmHWM") / 1024:
            peak = now
            time.sleep(0.05)
        seconds = time.monotonic() - started
    if process.returncode:
        raise SystemExit(f"{command} failed.")
    return Run(out, seconds, peak)


def clock(folder: Path, seconds: int, burn_s: float, within: Sequence[str]) -> None:
    data = make_data(folder / f"clock{seconds}-{burn_s}", [silence(folder, seconds - 0.01)] * 3, streamed=3)
    out = run(model(folder, burn_s), data, 2, within).out
    records = json.loads((out / "test2.partial_results.json").read_bytes()).values()
    finals = [each["timing"]["final_visible_time"] - each["timing"]["input_finished_time"] for each in records]
    late = [
        arrival - each["timing"]["audio_send_start_time"] - k / 10
        for each in records
        for k, arrival in enumerate(json.loads(each["events"][0]["text"]))
    ]
    p50, p99 = 1000 * np.percentile(late, [50, 99])
    print(f"{seconds} s clips, {1000 * burn_s:2.0f} ms a chunk: ", end="")
    print(
        f"final {1000 * np.median(finals):.2f} ms after the end of input; chunks late by {p50:.2f} ms, P99 {p99:.2f} ms"
    )


def throughput(folder: Path, within: Sequence[str]) -> None:
    data = make_data(folder / "many", [silence(folder, 12.6)] * 19_000, streamed=1)
    done = run(model(folder, 0), data, 1, within)
    print(f"19,000 clips of 12.6 s, one worker: {19_000 * 12.6 / done.pass1_s:,.0f} times real time; ", end="")
    print(f"the supervisor peaks at {done.supervisor_mb:.0f} MB")


def scaling(folder: Path) -> None:
    """Beside the same model with no harness, since two processes may slow each other whatever starts them."""
    clips, kit = sorted(assets.DEMO_DATA.glob("audio/*/*.wav")) * 2, assets.STARTING_KITS / "track2"
    data = make_data(folder / "speech", clips, streamed=1)
    rounds = [[(run(kit, data, n).pass1_s, bare(kit, clips, n)) for n in (1, 2)] for _ in range(3)]
    for name, (one, two) in zip(("Pass 1", "no harness"), np.median(rounds, axis=0).T, strict=True):
        print(f"pocketsphinx kit, {name}: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times")


def scaling_at_a_fixed_pace(folder: Path) -> None:
    """This model keeps a CPU busy for a set time, however fast the CPU is at that moment."""
    data = make_data(folder / "paced", [silence(folder, 3)] * 72, streamed=1)
    one, two = (run(model(folder, 0.02), data, workers).pass1_s for workers in (1, 2))
    print(f"20 ms a chunk: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times")


def bare(kit: Path, clips: Sequence[Path], workers: int) -> float:
    started = time.monotonic()
    shares = [[sys.executable, "-B", "-c", BARE, *map(str, clips[first::workers])] for first in range(workers)]
    processes = [subprocess.Popen(command, cwd=kit) for command in shares]
    if sum(abs(process.wait()) for process in processes):
        raise SystemExit(f"{kit} failed.")
    return time.monotonic() - started


def on_each_kernel(folder: Path) -> None:
    """Before Landlock ABI 6, more of a model's system calls go through the broker."""
    for name, within in ("This kernel", ()), ("As on Landlock ABI 2", older_kernel.with_abi(2)):
        print(f"{name}:")
        (folder / name).mkdir()
        for seconds, burn_s in (10, 0), (30, 0.06):
            clock(folder / name, seconds, burn_s, within)
        throughput(folder / name, within)


def main(folder: Path) -> None:
    on_each_kernel(folder)
    scaling_at_a_fixed_pace(folder)
    scaling(folder)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
