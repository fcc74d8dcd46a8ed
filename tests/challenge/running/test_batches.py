"""Track 1 models that take several clips at once, and what such models need of a GPU's libraries."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from asr_challenge.submission.named_model import submission_for
from asr_ingestion.clips import Clip
from asr_ingestion.job import Job
from asr_ingestion.journal import Journal
from asr_ingestion.stages.batch import Batch
from asr_scoring.kinds import KINDS
from conftest import (
    WORDS,
    cli,
    fake_gpus,
    needs_confinement,
    needs_namespaces,
    read_csv,
    read_json,
    run_arguments,
    submission,
)

BATCHES = """
import json, time
from listener import Listener

class Model:
    batch_size = 5

    def predict_batch(self, wav_paths):
        words = [Listener().predict(path) for path in wav_paths]
        print("batch", json.dumps(words))
        {}
        return words
"""


def run_batches(tmp_path, data, line="", status=0):
    """What the command said, the batches of test audio, and the transcripts."""
    arguments = run_arguments(tmp_path, submission(tmp_path, model=BATCHES.format(line)), data, "--workers", 1)
    said = cli(*arguments, "--competition", "track1", status=status).text
    batches = list(map(json.loads, re.findall("batch (.*)", (tmp_path / "out/submission.log").read_text())))
    texts = [row["raw_hypos"] for path in sorted(tmp_path.glob("out/*.predict.csv")) for row in read_csv(path)]
    return said, [each for each in batches if each != ["public"]], texts


def test_clips_of_like_length_go_together(tmp_path, data):
    said, batches, texts = run_batches(tmp_path, data)
    longest_first = WORDS[::-1]
    assert batches == [longest_first[:5], longest_first[5:10], longest_first[10:]]
    assert texts == WORDS and "one at a time" not in said


@pytest.mark.parametrize(
    "fault", ["1 / 0", "__import__('os')._exit(3)", "words[words.index('dingo')] = 7", "words.pop()"]
)
def test_one_bad_clip_in_a_batch_costs_one_utterance(tmp_path, data, fault):
    _, batches, texts = run_batches(tmp_path, data, f"if 'dingo' in words: {fault}")
    assert texts == [word if word != "dingo" else "" for word in WORDS]
    assert list(map(len, batches)) == [5, 1, 1, 1, 1, 1, 5, 2]


def test_batches_that_are_too_large_get_smaller_and_cost_nothing(tmp_path, data):
    said, batches, texts = run_batches(tmp_path, data, "if len(words) > 2: raise MemoryError")
    assert texts == WORDS and "ran out of memory in a batch" in said
    assert list(map(len, batches)) == [5, 1, 1, 1, 1, 1, 2, 2, 2, 1]


def test_a_clip_that_hangs_does_not_hold_its_batch_for_all_the_runs_time(tmp_path):
    clips = [Clip("test1", str(n), "", 120 * 16_000) for n in range(16)]
    job = Job(False, ["test1"], {}, time_limit_s=21_600, hang_s=60, load_s=60)
    batch = Batch(SimpleNamespace(job=job, progress=Mock()), Journal(tmp_path), clips)
    assert batch._timeout_s(clips) == job.timeout_s(120) == 1260


def test_a_batchs_time_counts_once(tmp_path, data):
    run_batches(tmp_path, data, "time.sleep(0.1)")
    metrics = read_json(tmp_path / "out/metrics.json")
    samples = {"test1": sum(4600 + 100 * n for n in range(8)), "test2": sum(4600 + 100 * n for n in range(8, 12))}
    seconds = sum(split["real_time_factor"] * samples[name] / 16000 for name, split in metrics["splits"].items())
    assert 0.3 <= seconds <= metrics["run"]["elapsed_s"]


def test_a_size_that_is_no_number_is_named(tmp_path, data):
    model = BATCHES.format("").replace("= 5", "= 'all'")
    arguments = run_arguments(tmp_path, submission(tmp_path, model=model), data, "--competition", "track1")
    assert "batch_size is 'all'. It must be a whole number from 1 to 256." in cli(*arguments, status=1).text


def test_check_times_full_batches(tmp_path):
    model = BATCHES.format("").replace("[Listener().predict(path) for path in wav_paths]", "['a'] * len(wav_paths)")
    options = ["--competition", "track1", "--python", sys.executable, "--show-output"]
    said = cli("check", submission(tmp_path, model=model), *options, status=0).text
    assert said.count(json.dumps(["a"] * 5)) == 4 and "4 of 4" in said


def test_a_named_model_is_the_kit_with_that_name():
    folder = submission_for(Path("hf:openai/whisper-base"), KINDS["track1"])
    assert (folder / "model_name.txt").read_text() == "openai/whisper-base\n" and (folder / "model.py").is_file()
    assert "Add --competition track1" in cli("run", "hf:openai/whisper-base", status=2).text
    assert "is not a model's name" in cli("pack", "hf:../../x", "--competition", "track1", status=2).text


# As Triton's cache does, it lists each file by its absolute path, and compiles again if that leads nowhere.
LIKE_TRITON = """
import os, pathlib
from listener import Listener

cache = pathlib.Path(os.environ["TRITON_CACHE_DIR"])
if not ((cache / "group").exists() and os.path.exists((cache / "group").read_text())):
    print("compiling")
    cache.mkdir(exist_ok=True)
    (cache / "kernel").touch()
    (cache / "group").write_text(str(cache / "kernel"))

class Model(Listener):
    pass
"""


def test_what_the_trial_compiled_serves_the_passes(tmp_path, data):
    cli(*run_arguments(tmp_path, submission(tmp_path, model=LIKE_TRITON), data, "--competition", "track1"), status=0)
    assert (tmp_path / "out/submission.log").read_text().count("compiling") == 1


LIKE_NCCL = """
import os, socket
from listener import Listener

class Model(Listener):
    def answer(self, word):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as own:
            own.bind(f"\\0nccl-socket-{os.getpid()}")
            own.sendto(word.encode(), own.getsockname())
            return own.recv(100).decode()
"""


@needs_confinement
@needs_namespaces
def test_a_model_on_gpus_may_send_itself_datagrams(tmp_path, data, monkeypatch):
    fake_gpus(tmp_path, monkeypatch)
    cli(*run_arguments(tmp_path, submission(tmp_path, model=LIKE_NCCL), data, "--competition", "track1"), status=0)
    assert read_json(tmp_path / "out/scores.json")["cer"] == 0
