"""`run --quick`, `--limit`, `--ids` and `--set`, and where the latency goes.

The models sleep, which takes at least the time asked for. So each test sets only lower bounds on a time, or checks what
follows from the schedule alone.
"""

import sys
from collections import Counter
from pathlib import Path

import pytest

from asr_challenge.data.selection import Selection
from asr_scoring.reading.manifests import read_manifest
from conftest import cli, read_csv, read_json, submission, write_csv, write_wav

# Speech begins at 0.3 s, with the fourth of ten chunks.
TIMED = """
import os, time
from listener import Listener

class Model(Listener):
    def reset(self):
        self.peak = self.chunks = 0

    def show(self):
        self.chunks += 1
        if self.chunks == int(os.environ.get("SLOW_CHUNK", 0)) and self.word != "public":
            time.sleep(0.7)
        if self.chunks >= 4 + int(os.environ.get("LOOK_AHEAD", 0)):
            self.callback(self.word)

    def answer(self, word):
        time.sleep(float(os.environ.get("LAST_CALL", 0)))
        return word
"""
IN_THE_BACKGROUND = """
import os, queue, threading, time
from listener import Listener

class Model(Listener):
    def __init__(self):
        self.jobs = queue.Queue()
        threading.Thread(target=self.work, daemon=True).start()

    def work(self):
        while True:
            word = self.jobs.get()
            time.sleep(0.03)
            if os.environ["SHOWS"] == "yes":
                self.callback(word)
            self.jobs.task_done()

    def show(self):
        self.jobs.put(self.word)

    def input_finished(self):
        self.jobs.join()
        return super().input_finished()
"""


JOINS_IN_A_LATER_CALL = """
import threading, time
from listener import Listener

class Model(Listener):
    def reset(self):
        self.peak = self.chunks = 0

    def show(self):
        self.chunks += 1
        if self.chunks == 1:
            self.thread = threading.Thread(target=time.sleep, args=[0.35])
            self.thread.start()
        elif self.chunks == 5:
            self.thread.join()
"""


@pytest.fixture
def dev(tmp_path):
    write_wav(tmp_path / "dev/a.wav", bytes(2 * 4800) + (1).to_bytes(2, "little") * 11_200)
    write_csv(
        tmp_path / "dev/manifest/Dev.csv",
        [("id", "audio_filepath", "text"), *((id_, "a.wav", "zebra") for id_ in "ab")],
    )
    write_csv(tmp_path / "dev/manifest/Dev_streaming.csv", [("id", "mfa_speech_start"), ("a", 0.3)])
    return tmp_path / "dev"


def run(tmp_path, data, *flags, model=TIMED, status=0):
    folder = tmp_path / "submission" if (tmp_path / "submission").exists() else submission(tmp_path, model=model)
    done = cli("run", folder, "--data", data, "--python", sys.executable, "--out", "out", *flags, status=status)
    done.metrics = read_json(Path("out/metrics.json")) if status != 2 else None
    return done


@pytest.mark.parametrize("pace", [[], ["--quick"]], ids=["in real time", "quick"])
@pytest.mark.parametrize(
    ("variable", "measure", "part", "least_ms"),
    [
        ("LOOK_AHEAD=5", "ttft_stable", "waiting", 500),
        ("SLOW_CHUNK=4", "ttft_stable", "computing", 700),
        ("SLOW_CHUNK=3", "ttft_stable", "backlog", 600),
        ("LAST_CALL=0.7", "ttlt", "computing", 700),
    ],
)
def test_a_known_look_ahead_cost_and_backlog_are_each_explained(tmp_path, dev, pace, variable, measure, part, least_ms):
    done = run(tmp_path, dev, "--set", variable, *pace)
    figures, (row, other) = done.metrics["splits"]["Dev"], read_csv(Path("out/Dev.utterances.csv"))
    assert figures["parts_ms"][measure][part] >= least_ms - 0.01 and figures["cer"] == 0
    assert figures["parts_ms"]["ttft_stable"]["waiting"] == pytest.approx(500 * (part == "waiting"), abs=0.01)
    assert f"ms of {part}" in figures["advice"] and figures["advice"] in done.text
    for key, parts in figures["parts_ms"].items():
        assert sum(parts.values()) == pytest.approx(figures[f"{key}_ms"])
        assert sum(float(row[f"{key}_{each}_ms"]) for each in parts) == pytest.approx(
            float(row[f"{key}_ms"]), abs=0.001
        )
    assert other["ttlt_ms"] == ""
    assert done.metrics["run"]["variables"] == dict([variable.split("=")]) and done.metrics["run"]["estimate"] == bool(
        pace
    )


def test_a_slow_call_shows_in_the_time_for_a_chunk(tmp_path, dev):
    figures = run(tmp_path, dev, "--quick", "--set", "SLOW_CHUNK=4").metrics["splits"]["Dev"]
    assert figures["chunk_compute_ms"]["p99"] > 600 > figures["chunk_compute_ms"]["p50"]


def test_an_estimate_is_marked_everywhere_and_wins_nothing(tmp_path, dev):
    done = run(tmp_path, dev, "--quick")
    assert "Latency ms (estimate)" in done.text and read_json(Path("out/scores.json"))["estimate"] == 1
    assert all(
        "Estimated latency" in Path("out", name).read_text() for name in ("report.html", "detailed_results.html")
    )
    assert "inconsistent_passes" not in [rule["rule"] for rule in done.metrics["splits"]["Dev"]["rules"]]
    streams = ["--partials", "out/Dev.partial_results.json", "--streaming-manifest", dev / "manifest/Dev_streaming.csv"]
    cli("score", dev / "manifest/Dev.csv", "out/Dev.predict.csv", *streams, "--out", "scored", status=0)
    cli("rescore", "out", "--data", dev, "--out", "again", status=0)
    assert "3 an estimate from a quick run" in cli("rank", "out", "scored", "again/out", status=2).text


@pytest.mark.parametrize(
    ("model", "shows"),
    [(IN_THE_BACKGROUND, "yes"), (IN_THE_BACKGROUND, "no"), (JOINS_IN_A_LATER_CALL, "no")],
    ids=["calls back", "joins at the end", "joins in a later call"],
)
@pytest.mark.long
def test_a_model_that_works_in_the_background_gets_no_estimate(tmp_path, dev, model, shows):
    done = run(tmp_path, dev, "--quick", "--set", f"SHOWS={shows}", model=model)
    figures = done.metrics["splits"]["Dev"]
    assert "cannot be timed so" in done.text and "background" in done.text
    assert figures["cer"] == 0 and not {"latency_ms", "ttlt_ms"} & figures.keys()


def test_without_onsets_there_are_cer_and_ttlt(tmp_path, dev):
    (dev / "manifest/Dev_streaming.csv").unlink()
    done = run(tmp_path, dev, "--quick", "--set", "LAST_CALL=0.05")
    scores = read_json(Path("out/scores.json"))
    assert scores["cer"] == 0 and scores["ttlt_ms"] >= 50 and "latency_ms" not in scores
    assert "asr-challenge prepare" in done.text
    cli("rescore", "out", "--data", dev, "--out", "again", status=0)
    assert read_json(Path("again/out/scores.json")) == scores


def test_ids_replays_clips_of_any_split(tmp_path, data):
    done = run(tmp_path, data, "--quick", "--ids", "secretid1,secretid5", model=None)
    assert list(done.metrics["splits"]) == ["test1"] and done.metrics["splits"]["test1"]["streaming_utterances"] == 2
    assert done.text.count("(speech begins)") == 1 and "(final) gecko" in done.text
    assert "no 'absent' in test1 or test2" in run(tmp_path, data, "--ids", "absent", status=2).text


def test_a_sample_is_recorded_and_cannot_pass_for_the_whole(tmp_path, data):
    done = run(tmp_path, data, "--quick", "--limit", 3, model=None)
    assert [split["utterances"] for split in done.metrics["splits"].values()] == [3, 3] and "Latency" in done.text
    assert "--limit 3" in cli("rescore", "out", "--data", data, "--out", "again", status=2).text


def test_a_sample_is_fair_and_repeatable():
    rows = [
        (f"{speaker}{n}", speaker, "a")
        for speaker, count in {"a": 600, "b": 300, "c": 100}.items()
        for n in range(count)
    ]
    manifest, backwards = (
        read_manifest(write_csv(Path(f"{step}.csv"), [("id", "speaker", "text"), *rows[::step]])) for step in (1, -1)
    )
    sample = Selection(50).choose(manifest, ())
    assert Counter(id_[0] for id_ in sample) == {"a": 30, "b": 15, "c": 5}
    assert Selection(20).choose(manifest, ()) < sample == Selection(50).choose(backwards, ())
    streamed = {f"c{n}" for n in range(40)}
    assert len(streamed & Selection(50).choose(manifest, streamed)) == 25
    assert len(Selection(5000).choose(manifest, streamed)) == 1000


@pytest.mark.parametrize("given", ["STEP", "1A=2", "PATH=/bin"])
def test_bad_variables(tmp_path, dev, given):
    assert "--set" in run(tmp_path, dev, "--set", given, status=2).text


def test_a_secret_variable_is_not_recorded_and_a_misspelt_one_is_named(tmp_path, dev):
    done = run(tmp_path, dev, "--quick", "--set", "HF_TOKEN=hf_verysecretvalue", "--set", "LOOKAHEAD=1")
    assert "does not name LOOKAHEAD" in done.text
    assert not [path for path in Path("out").iterdir() if b"verysecret" in path.read_bytes()]
