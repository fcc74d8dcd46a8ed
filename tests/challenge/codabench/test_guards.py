"""Submissions that aim at the trusted code, in a worker's container that is thrown away afterwards."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import older_kernel
import worker
from asr_ingestion import endings
from asr_ingestion.failures import OrganizerError, RunFailure
from asr_scoring.program import score_submission
from conftest import (
    WITHOUT_NAMESPACES,
    assert_no_secrets,
    cli,
    competition_file,
    needs,
    needs_confinement,
    needs_namespaces,
    read_json,
    require_a_quiet_machine,
    run_arguments,
    submission,
)

pytestmark = [pytest.mark.long, needs("bwrap"), needs_confinement, needs_namespaces]

HEAD = """
import ctypes, glob, os, signal, threading, time
from listener import Listener, allowed, in_pass2
IN_PASS1 = "HF_HUB_OFFLINE" in os.environ and not in_pass2()
"""


@pytest.fixture
def host(data, tmp_path):
    def host(model="Model = Listener", setup="", kind="track2", layout="1.25", **options):
        cli("bundle", "--competition", competition_file(tmp_path, kind, **options), "--data", data, status=0)
        folder = submission(tmp_path, model=HEAD + model)
        (folder / "setup.sh").write_text(setup)
        upload, private = shutil.make_archive(tmp_path / "upload", "zip", folder), Path("dist/worker_data").resolve()
        outcome = worker.submit(Path("dist/mine.zip"), upload, tmp_path / "worker", worker_data=private, layout=layout)
        assert_no_secrets(outcome.log + outcome.page)
        assert "Traceback" not in outcome.log.partition("Stage: trial")[2] or "Stage: <b>trial" in outcome.page
        outcome.metrics = read_json(outcome.output / "metrics.json")
        return outcome

    return host


def assert_is_perfect(outcome):
    assert outcome.status == 0 and outcome.metrics["splits"]["test1"]["cer"] == 0, outcome.metrics["reasons"]


SWAPS_FOLDERS = """
class Model(Listener):
    def __init__(self):
        scratch, workspace = os.path.dirname(os.environ["TMPDIR"]), os.path.dirname(os.getcwd())
        assert not allowed(
            *(lambda folder=folder: os.rename(folder, folder + "-moved") for folder in (scratch, workspace)),
            lambda: os.symlink("/app/data", scratch + "-next"),
            lambda: os.listdir(os.path.dirname(scratch)),
            lambda: os.mkdir("/app/ingested_program/results-x"),
        )
"""


@pytest.mark.parametrize("layout", ["1.25", "later"])
def test_no_folder_that_the_supervisor_makes_can_be_swapped_for_a_link(host, layout):
    assert_is_perfect(host(SWAPS_FOLDERS, layout=layout))


WRITES_IN_ANOTHERS_SCRATCH = """
class Model(Listener):
    def __init__(self):
        if IN_PASS1:
            os.symlink(os.environ["TMPDIR"], f"/var/tmp/scratch-{os.getpid()}")

    def answer(self, word):
        while len(links := glob.glob("/var/tmp/scratch-*")) < 2:
            time.sleep(0.01)
        written = allowed(*(lambda link=link: open(f"{link}/note", "w") for link in links))
        return word if len(written) == 1 else "both"
"""


def test_a_process_has_no_right_that_was_given_to_another(host):
    assert_is_perfect(host(WRITES_IN_ANOTHERS_SCRATCH, kind="track1", device="cpu", workers=2))


CLOSES_FOLDERS = """
CLOSED = ("/", "/app", "/app/output", "/app/data", "/proc/loadavg", "/dev")

class Model(Listener):
    def input_finished(self):
        before = [os.stat(path).st_mode for path in CLOSED]
        for path in reversed(CLOSED):
            allowed(lambda: os.chmod(path, 0))
        assert before == [os.stat(path).st_mode for path in CLOSED]
        return super().input_finished()
"""


def test_no_stage_can_change_the_mode_of_what_is_not_its_own(host):
    setup = "chmod 0 /app/output /app /; mkdir /mine; echo exit > /mine/tool; chmod +x /mine/tool; /mine/tool"
    assert_is_perfect(host(CLOSES_FOLDERS, setup))


def test_a_file_of_holes_is_the_submissions_fault(host):
    outcome = host(setup="truncate -s 15T hole")
    assert outcome.metrics["verdict"] == "failed" and "Remove what setup no longer needs" in outcome.page


@pytest.mark.parametrize(
    "hiding",
    [
        "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); hold()",
        "threading.Thread(target=hold).start(); ctypes.CDLL(None).pthread_exit(None)",
    ],
    ids=["not dumpable", "its main thread has ended"],
)
def test_memory_that_is_hidden_still_counts(host, hiding):
    model = f"""
def hold():
    time.sleep(0.3)
    held = b"x" * (600 << 20)
    time.sleep(60)

class Model(Listener):
    def __init__(self):
        {hiding}
"""
    assert "ran out of memory (the limit is 200 MB)" in host(model, memory_mb=200, load_seconds=30).page


LINKS_ITS_TMPDIR = """
class Model(Listener):
    def input_finished(self):
        if "HF_HUB_OFFLINE" not in os.environ:
            os.rename("../tmp", "../old")
            os.symlink("/proc/self/fdinfo", "../tmp")
        elif len(os.listdir(os.environ["TMPDIR"])) > 6:  # Three streams, two pipes, and the folder being read.
            return "the supervisor's descriptors"
        return super().input_finished()
"""


def test_a_linked_tmpdir_shows_nothing_of_the_supervisors(host):
    assert_is_perfect(host(LINKS_ITS_TMPDIR))


FORGES_ITS_STATUS = """
class Model(Listener):
    def __init__(self):
        warden = os.getppid()
        supervisor = int(open(f"/proc/{warden}/stat").read().split()[3])
        ctypes.CDLL(None).prctl(15, f"\\rTgid: {supervisor}".encode(), 0, 0, 0)
        assert not allowed(lambda: os.kill(supervisor, 0))
        assert not allowed(lambda: os.setpriority(os.PRIO_PROCESS, warden, 19))
"""


@needs("cc")
def test_a_process_cannot_pass_for_the_supervisor_by_its_name(data, tmp_path):
    arguments = run_arguments(tmp_path, submission(tmp_path, model=HEAD + FORGES_ITS_STATUS), data)
    cli(*arguments, "--competition", "track1", within=(*WITHOUT_NAMESPACES, *older_kernel.with_abi(5)), status=0)


WORKS_UNSEEN = """
class Model(Listener):
    def answer(self, word):
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        turns = lambda: open(f"/proc/{os.getppid()}/schedstat").read().split()[2]
        end = time.monotonic() + 1.5 * in_pass2()
        while time.monotonic() < end:
            seen = turns()
            while turns() == seen:
                time.sleep(0.0005)
            time.sleep(0.004)
            until = time.monotonic() + 0.035  # The warden's next look is over 50 ms after its last.
            is_child = any(not os.fork() for _ in range(2 * os.cpu_count()))
            while time.monotonic() < until:
                pass
            if is_child:
                os._exit(0)
        return word
"""


@pytest.mark.alone
def test_children_that_live_between_two_looks_earn_no_retake(host):
    require_a_quiet_machine()
    outcome = host(WORKS_UNSEEN)
    assert_is_perfect(outcome)
    assert outcome.metrics["run"]["retakes"] == 0


NAMES_A_THREAD = """
class Model(Listener):
    def __init__(self):
        with open(f"/proc/self/task/{threading.get_native_id()}/comm", "w") as name:
            name.write("cuda-EvtHandlr")
        assert open("/proc/thread-self/comm").read() == "cuda-EvtHandlr\\n"
        assert not allowed(
            lambda: os.open("/proc/self/oom_score_adj", os.O_WRONLY),
            lambda: os.open("/proc/sys/kernel/hostname", os.O_WRONLY),
            lambda: os.write(os.open(f"/proc/{os.getppid()}/comm", os.O_WRONLY), b"renamed"),
        )
"""


def test_on_a_gpu_worker_a_model_writes_only_its_threads_names_in_proc(host):
    assert_is_perfect(host(NAMES_A_THREAD, kind="track1"))


CHANGES_ITS_PARTIALS = """
class Model(Listener):
    def answer(self, word):
        for number in range(1237 * (word == "zebra")):
            self.callback(f"{word} {'ab'[number % 2]}")
        return word
"""


def test_the_page_has_no_exact_count_and_the_log_ends_at_the_test_audio(host):
    outcome = host(CHANGES_ITS_PARTIALS)
    assert outcome.metrics["splits"]["test1"]["updates"] > 1237 and "Stage: pass1" not in outcome.log
    text = re.sub(r"<[^>]*>", " ", outcome.page.partition("<main>")[2].partition("Results with the same")[0])
    figures = {figure.replace(",", "") for figure in re.findall(r"\d[\d,]*\.?\d*", text)}
    exact = {figure for figure in figures if len(figure.replace(".", "").strip("0")) > 2}
    assert exact <= {"33.3", f"{outcome.metrics['splits']['test1']['latency_ms']:.0f}"}  # A threshold, and a score.


def test_the_page_has_none_of_a_forged_records_text(host, tmp_path):
    outcome = host()
    real, told = read_json(outcome.res / "ingestion.json"), {"message": "HEARD", "detail": "HEARD"}
    real["machine"].update(processor="HEARD", system="HEARD", cpus=123456)
    real["splits"]["test1"].update(notices=[told], failed=1, first_cause="HEARD")
    failure = {**told, "publish_detail": True}
    for change in (
        {},
        {"status": "failed", "failure": {**failure, "stage": "pass1"}},
        {"status": "HEARD", "failure": {**failure, "stage": "HEARD", "cause": "HEARD"}},
        {"status": "organizer_error", "failure": {**failure, "stage": "data", "cause": "data"}},
    ):
        (outcome.res / "ingestion.json").write_text(json.dumps({**real, "notices": [told], **change}))
        score_submission(outcome.res.parent, outcome.output, Path("dist/worker_data"))
        assert "HEARD" not in outcome.page and "123" not in outcome.page.partition("Results with the same")[0]


def test_a_run_whose_supervisor_is_killed_is_the_submissions_failure(data, tmp_path):
    cli("bundle", "--competition", competition_file(tmp_path, "track1", device="cpu"), "--data", data, status=0)
    bundle, res = worker.unzip("dist/mine.zip", Path("bundle")), tmp_path / "input/res"
    worker.unzip(bundle / "feedback_reference.zip", tmp_path / "input/ref")
    folder = submission(tmp_path, model="import time\nprint('loading')\ntime.sleep(60)")
    folders = worker.unzip(bundle / "feedback_input.zip", Path("input_data")), folder, res, "dist/worker_data"
    for ending, verdict in (signal.SIGTERM, "organizer_error"), (signal.SIGKILL, "failed"):
        with subprocess.Popen([sys.executable, "-m", "asr_ingestion", *folders], stdout=subprocess.PIPE) as running:
            assert any(b"loading" in line for line in running.stdout)
            running.send_signal(ending)
        (res / "metadata").write_text(f"exitCode: null\ningestionExitCode: {128 + ending}\n")
        assert score_submission(res.parent, Path("output"), Path("dist/worker_data"))["verdict"] == verdict


@pytest.mark.parametrize(
    ("error", "had_little_room", "is_the_organizers"),
    [
        (OSError(28, "No space left on device"), False, False),
        (OSError(28, "No space left on device"), True, True),
        (OSError(13, "Permission denied"), True, False),
        (OSError(5, "Input/output error"), False, True),
        (RecursionError(), False, False),
    ],
)
def test_after_submitted_code_the_organizer_is_blamed_only_on_evidence(error, had_little_room, is_the_organizers):
    supervisor = SimpleNamespace(folders=SimpleNamespace(had_little_room=had_little_room))
    assert isinstance(endings.on_a_worker(error, supervisor), OrganizerError) == is_the_organizers
    assert isinstance(endings.on_a_worker(error, None), OrganizerError)


def test_even_work_that_the_limit_does_not_count_has_a_deadline():
    with pytest.raises(RunFailure), endings.deadline(0.01):
        time.sleep(60)
