"""`run` and `check` as a whole: the clock, workers, zips, bad data, interruption and the starting kits."""

import json
import os
import shutil
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_challenge import assets
from asr_challenge.competition import Options
from asr_challenge.data import audio
from asr_challenge.running import check
from asr_ingestion.machine import gpus
from asr_ingestion.machine.capacity import Machine, ResourceUse
from asr_ingestion.sandbox.process import Reply
from asr_ingestion.stages import clock
from asr_scoring.measures.latency import measure
from asr_scoring.reading.partials import Event, Stream
from asr_scoring.text.normalizers import get_normalizer
from conftest import (
    SPLITS,
    TESTS,
    WORDS,
    cli,
    fake_gpus,
    needs,
    needs_confinement,
    on_both_systems,
    read_csv,
    read_json,
    run_arguments,
    submission,
    write_csv,
)

neural = pytest.mark.skipif(not os.environ.get("NEURAL_PYTHON"), reason="set NEURAL_PYTHON to a Python with torch")

WITNESS = """
import json, time
from listener import Listener

class Model(Listener):
    def reset(self):
        super().reset()
        self.heard = []

    def accept_chunk(self, chunk):
        self.heard.append((time.monotonic(), len(chunk)))
        super().accept_chunk(chunk)
        return "a return value is no partial"

    def answer(self, word):
        self.callback(json.dumps(self.heard))
        time.sleep(0.3)
        return word
"""


def test_files_and_schedule(data, tmp_path):
    """Only bounds that no load on the machine can break are asserted. benchmarks/ measures how tight they are."""
    cli(*run_arguments(tmp_path, submission(tmp_path, model=WITNESS), data, "--splits", "TEST1"), status=0)
    out = tmp_path / "out"
    assert read_csv(out / "TEST1.predict.csv") == [{"id": f"secretid{n}", "raw_hypos": WORDS[n]} for n in range(8)]
    records = read_json(out / "TEST1.partial_results.json")
    assert list(records) == ["secretid0", "secretid1"]
    events, timing = records["secretid0"]["events"], records["secretid0"]["timing"]
    start, heard = timing["audio_send_start_time"], json.loads(events[-2]["text"])
    assert [event["text"] for event in events[:3]] == ["", "zebra", "zebra"]
    assert [size for _, size in heard] == [1600, 1600, 1400]
    assert all(arrived >= start + 0.1 * k for k, (arrived, _) in enumerate(heard))
    assert timing["audio_end_oracle_time"] - start == pytest.approx(4600 / 16000)
    assert timing["input_finished_time"] - start == pytest.approx(0.3)
    assert timing["first_partial_time"] == events[0]["time"]
    assert read_json(out / "metrics.json")["splits"]["TEST1"]["ttlt_model_ms"] >= 300

    manifests = data / "manifest"
    again = [
        "--partials",
        out / "TEST1.partial_results.json",
        "--streaming-manifest",
        manifests / "test1_streaming.csv",
    ]
    cli("score", manifests / "test1.csv", out / "TEST1.predict.csv", *again, "--out", "again", status=0)
    assert read_json(Path("again/scores.json")) == read_json(out / "scores.json")


@given(
    st.lists(
        st.sampled_from(["", " ", "go", "go on", "no", "no more", "um", "um go", "um no", ". go"]),
        min_size=1,
        max_size=30,
    )
)
def test_the_cap_on_partials_changes_no_latency(texts):
    sent = [Reply(b"p", text, float(n)) for n, text in enumerate([""] * (clock.MAX_PARTIALS - 3) + texts)]
    partials = clock.Partials()
    for reply in sent:
        partials.add(reply)

    def latency(replies):
        return measure(
            Stream([*(Event(each.time, each.text) for each in replies), Event(9000, "go")], 0, 1, 9000),
            0,
            get_normalizer("sapc2"),
        )

    assert latency(partials.kept) == latency(sent)


@pytest.mark.parametrize(
    ("gpus", "threads", "memory_mb", "workers"),
    [((), 1, 2000, 24), ((), 4, 2000, 6), ((), 32, 2000, 1), ((), 1, 20_000, 3), (("0", "1"), 8, 2000, 2)],
)
def test_workers_fit_the_machine(gpus, threads, memory_mb, workers):
    assert Machine(24, 96_000, gpus).workers(ResourceUse(threads, memory_mb, 0)) == workers


def test_the_projection_is_a_known_case_worked_by_hand():
    """At real time, 24 single-threaded copies share 36.8 hours: 92 minutes each. The 100 streamed take 21 minutes."""
    projected = check.project(Options(), ResourceUse(1, 1024, 0), real_time_factor=1, setup_s=0)
    assert (projected.workers, projected.memory_mb, round(projected.seconds / 60)) == (24, 24 * 1024, 92 + 21)


def test_what_the_projection_responds_to():
    def projected(threads=4, memory_mb=2048, load_s=10, factor=0.5, setup_s=100, **options):
        return check.project(Options(**options), ResourceUse(threads, memory_mb, load_s), factor, setup_s)

    usual = projected()
    assert (usual.workers, usual.memory_mb) == (6, 6 * 2048)
    assert projected(setup_s=160).seconds == pytest.approx(usual.seconds + 60)
    assert projected(load_s=40).seconds == pytest.approx(usual.seconds + 60)  # It loads for each pass.
    assert projected(factor=0).seconds > 20 * 60  # Streaming is never faster than real time.
    assert projected(threads=1, memory_mb=30_000).workers == 2
    assert projected(kind="track1").workers == 1


FOUR_THREADS = """
import hashlib, threading, time
from listener import Listener

class Model(Listener):
    def __init__(self):
        self.go, self.done = threading.Semaphore(0), threading.Semaphore(0)
        for _ in range(4):
            threading.Thread(target=self.work, daemon=True).start()

    def work(self):
        while self.go.acquire():
            while time.monotonic() < self.until:  # All four are busy for the same second, however slow the machine.
                hashlib.pbkdf2_hmac("sha256", b"", b"", 50_000)
            self.done.release()

    def input_finished(self):
        if self.word == "public":
            self.until = time.monotonic() + 1
            self.go.release(4)
            for _ in range(4):
                self.done.acquire()
        return super().input_finished()
"""


@needs_confinement
def test_four_busy_threads_get_no_more_workers_than_the_cpus_can_feed(data, tmp_path):
    cli(*run_arguments(tmp_path, submission(tmp_path, model=FOUR_THREADS), data, "--competition", "track1"), status=0)
    run = read_json(tmp_path / "out/metrics.json")["run"]
    assert run["workers"] <= max(1, run["machine"]["cpus"] // 3)


# Each worker waits with its first test clip until the other has one too.
MEET = """
import glob, os, time
from listener import Listener

def meet():
    open(f"arrived-{os.getpid()}", "w").close()
    while len(glob.glob("arrived-*")) < 2:
        time.sleep(0.01)
"""
NAMES_ITS_GPU = (
    MEET
    + """
class Model(Listener):
    def answer(self, word):
        meet()
        return os.environ["CUDA_VISIBLE_DEVICES"]
"""
)


def test_each_gpu_gets_a_worker_in_track_1(data, tmp_path, monkeypatch):
    fake_gpus(tmp_path, monkeypatch)
    cli(*run_arguments(tmp_path, submission(tmp_path, model=NAMES_ITS_GPU), data, "--competition", "track1"), status=0)
    # Each worker is sure of only one clip, which may be of either split.
    rows = [row for split in SPLITS for row in read_csv(tmp_path / f"out/{split}.predict.csv")]
    assert {row["raw_hypos"] for row in rows} == {"0", "1"}


CROWDED = (
    MEET
    + """
class Model(Listener):
    def answer(self, word):
        meet()
        if word == "emu" and not os.path.exists("killed"):  # The longest, so it is one of the first two.
            with open("killed", "w") as file:
                file.write(str(os.getppid()))
            os.kill(os.getpid(), 9)
        # The other worker keeps its clip until the supervisor has seen the first one off.
        while not os.path.exists("killed") or os.path.exists(f"/proc/{open('killed').read()}"):
            time.sleep(0.01)
        return word
"""
)


@needs_confinement
def test_a_worker_that_the_kernel_kills_for_memory_costs_no_utterance(tmp_path):
    """The kernel's count of its kills is a stand-in here."""
    stored, script = (
        TESTS / "stored/format1",
        "from asr_ingestion import __main__\nfrom asr_ingestion.machine import usage\n",
    )
    script += "usage.oom_kills = iter(range(99)).__next__\n__main__.main()"
    job = {**read_json(stored / "input_data/settings.json"), "track": 1, "workers": 2}
    Path("settings.json").write_text(json.dumps(job))
    folders = (".", submission(tmp_path, model=CROWDED), tmp_path / "res", stored / "worker_data")
    subprocess.run([sys.executable, "-c", script, *folders], check=True)
    assert [row["raw_hypos"] for row in read_csv(tmp_path / "res/test1.predict.csv")] == WORDS[:8]
    assert "1 of 2 workers ran out of memory" in read_json(tmp_path / "res/ingestion.json")["notices"][-1]["message"]


def zipped(folder, members):
    with zipfile.ZipFile(folder / "upload.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return folder / "upload.zip"


def test_a_wrapped_zip_from_a_mac_with_a_script_from_notepad(data, tmp_path):
    members = {f"mine/{path.name}": path.read_bytes() for path in submission(tmp_path).glob("*.py")}
    members |= {
        "__MACOSX/mine/._model.py": b"\0",
        "mine/setup.sh": "\ufeffset -e\r\n\r\n./tool\r\n",
        "mine/tool": "true",
    }
    cli(*run_arguments(tmp_path, zipped(tmp_path, members), data, "--competition", "track1"), status=0)
    assert read_json(tmp_path / "out/scores.json") == {"cer": 0, "wer": 0}


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("../escaped", 1, "outside"), ("a\\..\\..\\b", 1, "outside"), (link("l"), 1, "link"), ("zeros", 2**27, "expands")],
)
def test_hostile_zips_are_refused(data, tmp_path, name, size, cause):
    upload = zipped(tmp_path, {"model.py": "", name: b"0" * size})
    assert cause in cli(*run_arguments(tmp_path, upload, data), status=1).stdout
    assert not list(tmp_path.rglob("escaped"))


def test_bad_data_is_found_before_any_model_runs(data, tmp_path):
    (data / "audio/3.wav").unlink()
    (data / "audio/9.wav").write_bytes((data / "audio/9.wav").read_bytes()[:999])
    done = cli(*run_arguments(tmp_path, submission(tmp_path), data), status=2)
    assert "(id 'secretid3'): the audio" in done.stderr and "cut short" in done.stderr and "Setup" not in done.stderr
    assert read_json(tmp_path / "out/metrics.json")["verdict"] == "organizer_error"


@needs_confinement
def test_data_and_output_inside_the_submission_are_not_copied(data, tmp_path):
    model = "import os\nfrom listener import Listener as Model\nassert 'data' not in os.listdir()\n"
    model += "assert os.listdir('runs') == ['checkpoint']"
    submitted = submission(tmp_path, model=model)
    os.chdir(submitted)
    data.rename("data")
    write_csv(Path("runs/checkpoint"), [["weights"]])
    cli("run", ".", "--data", "data", "--python", sys.executable, "--competition", "track1", status=0)
    assert read_json(Path("runs/submission-data/scores.json"))["cer"] == 0


@on_both_systems
def test_a_module_is_imported_from_a_given_folder_above_the_data(data, tmp_path, system):
    (tmp_path / "mine.py").write_text("from listener import Listener")
    submitted = submission(tmp_path, model="from mine import Listener as Model")
    given = ["--read", tmp_path, "--set", f"PYTHONPATH={tmp_path}"]
    cli(*run_arguments(tmp_path, submitted, data, "--competition", "track1", *given), status=0, within=system)


def test_a_rebuilt_wheel_of_the_same_version_is_installed_again(data, tmp_path):
    submitted = submission(tmp_path, model="import mine\nclass Model:\n    predict = lambda self, path: mine.WORD")
    (submitted / "requirements.txt").write_text("./mine-1-py3-none-any.whl")
    described = {
        "METADATA": "Metadata-Version: 2.1\nName: mine\nVersion: 1",
        "WHEEL": "Wheel-Version: 1.0",
        "RECORD": "",
    }
    for word in "old", "new":
        members = {"mine.py": f"WORD = {word!r}", **{f"mine-1.dist-info/{name}": described[name] for name in described}}
        zipped(tmp_path, members).replace(submitted / "mine-1-py3-none-any.whl")
        cli(*run_arguments(tmp_path, submitted, data, "--competition", "track1"), status=0)
        assert read_csv(tmp_path / "out/test1.predict.csv")[0]["raw_hypos"] == word


@pytest.mark.long
def test_the_track_2_kit_recognizes_the_demo_speech(tmp_path):
    cli("run", "--splits", "test1", "--out", tmp_path / "out", status=0)
    scores = read_json(tmp_path / "out/scores.json")
    assert scores["eligible"] == 1 and 0 < scores["cer"] < 40


def test_the_transcripts_kit():
    cli("run", "--competition", "transcripts", status=0)
    assert list(read_json(Path("runs/transcripts/scores.json"))) == ["wer"]


@pytest.mark.long
def test_check_finds_passes_that_disagree(data, tmp_path):
    model = "import os\nfrom listener import Listener\nclass Model(Listener):\n"
    model += "    word = f'process {os.getpid()}'"
    done = cli("check", submission(tmp_path, model=model), "--data", data, "--python", sys.executable, status=1)
    findings = {line.split("  ")[0].strip(): line for line in done.stdout.splitlines()}
    assert (
        " NO " in findings["Passes agree"] and " NO " in findings["Waits for speech"] and " yes " in findings["Loads"]
    )
    assert " yes " in findings["Sends partials"]  # Its only partial is its final.
    assert "of 15,000 s" in findings["Fits the time limit"] and "24 vCPUs" in done.stdout


def test_check_passes_a_good_submission_and_explains_a_broken_one(tmp_path):
    arguments = ["check", submission(tmp_path), "--competition", "track1", "--python", sys.executable]
    assert "Ready to submit." in cli(*arguments, status=0).stdout
    (tmp_path / "submission/model.py").write_text("import no_such_module")
    assert "No module named 'no_such_module'" in cli(*arguments, status=1).stdout


def demo_sample(folder, joined):
    """One clip of the demo's first `joined` utterances."""
    rows = read_csv(assets.DEMO_DATA / "manifest/test1.csv")[:joined]
    write_csv(folder / "manifest/test1_streaming.csv", [("id", "mfa_speech_start"), ("a", 0.4)])
    text = " ".join(row["text"] for row in rows)
    write_csv(folder / "manifest/test1.csv", [("id", "audio_filepath", "text"), ("a", "a.wav", text)])
    audio.write(folder / "a.wav", [audio.pcm(assets.DEMO_DATA / row["audio_filepath"]) for row in rows])
    return folder


@neural
@pytest.mark.long
@pytest.mark.parametrize(("kit", "kind", "joined"), [("track1", "track1", 12), ("track2_wav2vec2", "track2", 2)])
def test_the_neural_kits(tmp_path, kit, kind, joined):
    data = demo_sample(tmp_path / "data", joined)
    assert kit != "track1" or audio.seconds(data / "a.wav") > 30
    options = ["--competition", kind, "--data", data, "--splits", "test1", "--python", os.environ["NEURAL_PYTHON"]]
    options += ["--set", "WHISPER_MODEL=openai/whisper-tiny"]
    cli("run", assets.STARTING_KITS / kit, *options, "--out", "out", status=0)
    assert read_json(Path("out/scores.json"))["cer"] < 25


@neural
@pytest.mark.long
@needs("espeak-ng")
def test_the_track_1_kit_listens_for_the_competitions_language(tmp_path):
    text = "Guten Morgen, meine Damen und Herren. Heute ist das Wetter in Deutschland sehr schön."
    write_csv(Path("corpus/list.csv"), [("audio_filepath", "text"), ("a.wav", text)])
    subprocess.run(["espeak-ng", "-v", "de", "-s", "140", "-w", "corpus/a.wav", text], check=True)
    options = ["--splits", "test1", "--language", "de"]
    cli("prepare", "corpus", "--out", "data", "--no-onsets", *options, status=0)
    options += ["--competition", "track1", "--data", "data", "--python", os.environ["NEURAL_PYTHON"]]
    cli("run", "hf:openai/whisper-tiny", *options, "--out", "out", status=0)
    assert read_json(Path("out/scores.json"))["cer"] < 30


@neural
@pytest.mark.long
def test_a_ctc_model_runs_by_its_name_on_short_and_long_clips(tmp_path):
    data = demo_sample(tmp_path / "data", 12)
    shutil.copy(assets.DEMO_DATA / "manifest/test2.csv", data / "manifest")
    shutil.copytree(assets.DEMO_DATA / "audio", data / "audio")
    options = ["--competition", "track1", "--data", data, "--python", os.environ["NEURAL_PYTHON"], "--out", "out"]
    said = cli("run", "hf:facebook/wav2vec2-base-960h", *options, "--normalizer", "whisper", status=0).text
    metrics = read_json(Path("out/metrics.json"))
    assert metrics["settings"]["normalizer"] == "whisper" and "one at a time" not in said
    assert [split["cer"] < 25 for split in metrics["splits"].values()] == [True, True]


@needs("cc")
@pytest.mark.parametrize(("error", "found"), [(0, ("0", "1")), (999, ())])
def test_a_gpu_counts_only_if_cuda_starts_on_it(tmp_path, monkeypatch, error, found):
    fake_gpus(tmp_path, monkeypatch)
    compile_driver = ["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compile_driver, input=f"int cuInit(int flags) {{ return {error}; }}", text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)
    assert gpus.working() == found
