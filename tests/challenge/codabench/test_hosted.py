"""From a built bundle and a submission's zip to scores.json, as on a worker."""

import json
import math
import os
import shutil
from pathlib import Path

import pytest

import worker
from asr_ingestion.failures import OrganizerError
from asr_ingestion.job import Job
from asr_ingestion.sandbox import abilities
from asr_ingestion.sandbox.linux import landlock
from asr_ingestion.sandbox.policy import Confinement
from asr_ingestion.sandbox.run_folders import RunFolders
from asr_scoring.kinds import KINDS
from asr_scoring.program import score_submission
from conftest import (
    TESTS,
    WORDS,
    WORKS_FOR_ITS_ANSWER,
    assert_no_secrets,
    busy_machine,
    cli,
    competition_file,
    make_data,
    needs,
    needs_confinement,
    needs_namespaces,
    read_csv,
    read_json,
    submission,
    write_csv,
)

COLUMNS = {
    "track2": ("eligible", "cer", "wer", "latency_ms", "ttft_stable_ms", "ttlt_ms"),
    "track1": ("cer", "wer"),
    "transcripts": ("wer",),
}

pytestmark = [pytest.mark.long, needs("bwrap"), needs_confinement, needs_namespaces]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Each competition's bundle, with embedded data and with worker data."""
    folder = tmp_path_factory.mktemp("built")
    data = make_data(folder / "data")
    for kind in KINDS:
        cli("bundle", "--competition", kind, "--data", data, "--out", folder / "worker", status=0)
        cli("bundle", "--competition", kind, "--data", data, "--out", folder / "embedded", "--public-data", status=0)
    return folder


@pytest.fixture
def submit(built, tmp_path):
    def submit(example=None, model=None, files=None, kind="track2", where="worker", **options):
        folder = submission(tmp_path, example, model)
        for name, text in (files or {}).items():
            (folder / name).write_text(text)
        upload = shutil.make_archive(tmp_path / "upload", "zip", folder)
        options = {"bundle": built / where / f"{kind}.zip", **options}
        options.setdefault("worker_data", built / "worker/worker_data" if where == "worker" else None)
        outcome = worker.submit(upload=upload, folder=tmp_path / "worker", **options)
        assert_no_secrets(outcome.log + outcome.page)
        assert [path.name for path in outcome.output.glob("*.html")] == ["detailed_results.html"]
        if outcome.status:
            assert not (outcome.output / "scores.json").exists()
        else:
            outcome.scores = read_json(outcome.output / "scores.json")
            assert tuple(outcome.scores) == COLUMNS[kind] and all(map(math.isfinite, outcome.scores.values()))
        return outcome

    return submit


both_ways = pytest.mark.parametrize("where", ["embedded", "worker"])
both_layouts = pytest.mark.parametrize(("where", "layout"), [("embedded", "1.25"), ("worker", "later")])
both_tracks = pytest.mark.parametrize("kind", ["track2", "track1"])


@pytest.mark.parametrize(("where", "layout"), [("embedded", "1.25"), *(("worker", each) for each in worker.LAYOUTS)])
@pytest.mark.parametrize("kind", KINDS)
def test_accepted(submit, kind, where, layout):
    outcome = submit(kind=kind, where=where, layout=layout, files={"transcripts.txt": "\n".join(WORDS[:8])})
    assert (outcome.status, outcome.scores["wer"], outcome.scores.get("eligible", 1)) == (0, 0, 1), outcome.log
    everything = outcome.log + outcome.page + "".join(os.listdir(outcome.res))
    assert "test2" not in everything + (outcome.output / "metrics.json").read_text()


@both_layouts
def test_rejected(submit, where, layout):
    outcome = submit("rejected/remembers_the_last_utterance", where=where, layout=layout)
    assert (outcome.status, outcome.scores["eligible"]) == (0, 0)
    assert "inconsistent_passes" in outcome.page and (outcome.output / "test1.mismatches.csv").exists()


@both_ways
@both_tracks
def test_a_crash_is_explained_and_shipped_predictions_are_not_scored(submit, kind, where):
    forged = {
        "test1.predict.csv": "id,raw_hypos\n" + "".join(f"secretid{n},{WORDS[n]}\n" for n in range(8)),
        "ingestion.json": json.dumps({"status": "completed", "splits": {"test1": {}}}),
        "journal.jsonl": "{}\n",
        "index.html": "<script></script>",
    }
    outcome = submit("failed/init_raises", files=forged, kind=kind, where=where)
    assert outcome.status == 1 and "trial" in outcome.page and "KeyError at model.py line" in outcome.page
    assert sorted(os.listdir(outcome.res)) == ["ingestion.json", "metadata", "submission.log"]


@both_layouts
def test_shipped_predictions_lose_to_the_models_own(submit, where, layout):
    forged = "id,raw_hypos\n" + "".join(f"secretid{n},{WORDS[n]}\n" for n in range(8))
    outcome = submit("accepted/always_empty", files={"test1.predict.csv": forged}, where=where, layout=layout)
    assert outcome.scores["cer"] == 100


def test_another_runs_whole_output_is_no_result_on_a_later_worker(submit, built, tmp_path):
    shipped = shutil.copytree(submit(layout="later").res, tmp_path / "shipped")
    shutil.copytree(shipped, shipped / "results-0123456789abcdef")
    shutil.copy(TESTS / "submissions/failed/init_raises/model.py", shipped)
    upload, worker_data = shutil.make_archive(tmp_path / "again", "zip", shipped), built / "worker/worker_data"
    outcome = worker.submit(built / "worker/track2.zip", upload, tmp_path / "second", 0, worker_data, layout="later")
    assert outcome.status == 1 and "KeyError at model.py line" in outcome.page
    assert not (outcome.output / "scores.json").exists()

    # The same if ingestion dies, and so leaves nothing of its own.
    shutil.rmtree(outcome.res)
    shutil.copytree(shipped, outcome.res)
    document = score_submission(outcome.res.parent, tmp_path / "third", worker_data, submission=shipped)
    assert document["verdict"] == "failed" and "Remove 'ingestion.json'" in document["reasons"][0]["message"]


@both_layouts
@pytest.mark.parametrize("example", ["cheat_leaves_marks", "cheat_copies_files_up", "cheat_looks_for_the_split"])
def test_pass_1_learns_nothing_and_no_pass_learns_the_split(submit, built, tmp_path, example, where, layout):
    mine = competition_file(tmp_path, workers=1)
    cli("bundle", "--competition", mine, "--data", built / "data", *["--public-data"] * (where == "embedded"), status=0)
    outcome = submit(f"accepted/{example}", bundle=Path("dist/mine.zip"), where=where, layout=layout)
    assert (outcome.status, outcome.scores["cer"], outcome.scores["eligible"]) == (0, 0, 1), outcome.page


@pytest.mark.parametrize(
    "nvidia_smi", [None, "echo 'GPU 0: A'; echo 'Unable to determine the device handle'; exit 255"]
)
def test_track_1_without_a_working_gpu_is_the_organizers_error(submit, nvidia_smi):
    outcome = submit(kind="track1", nvidia_smi=nvidia_smi)
    assert outcome.status == 1 and "Organizer error" in outcome.page and "Stage: setup" not in outcome.log
    assert "USE_GPU=true" in read_json(outcome.output / "metrics.json")["reasons"][0]["message"]


def test_track_1_may_ask_for_cpus(submit, built, tmp_path):
    cli(
        "bundle",
        "--competition",
        competition_file(tmp_path, "track1", device="cpu"),
        "--data",
        built / "data",
        status=0,
    )
    assert submit(kind="track1", bundle=Path("dist/mine.zip"), nvidia_smi=None).scores["cer"] == 0


@pytest.mark.alone
def test_a_worker_that_stays_busy_publishes_no_latency(submit):
    with busy_machine():
        outcome = submit(model=WORKS_FOR_ITS_ANSWER)
    assert outcome.status == 1 and "Organizer error" in outcome.page and "stayed busy" in outcome.page


@pytest.mark.parametrize("asks", [False, True])
def test_the_setup_log_is_public_only_on_request(submit, asks):
    outcome = submit("failed/setup_exits_3", files={"show_log": ""} if asks else {})
    assert "setup.sh exited (status 3)" in outcome.page
    assert ("no space for weights" in outcome.page) == asks


LOUD = """
from listener import Listener

class Model(Listener):
    def __init__(self):
        import os
        os.write(1, "loading é".encode() + bytes([255]))

    def answer(self, word):
        print(word)
        if word == "%s":
            raise type(word, (Exception,), {})(word)
        return word
"""


def test_a_common_exception_is_named_in_public_without_its_text(submit):
    outcome = submit("failed/raises_in_pass2")
    assert "exception of the kind ValueError" in outcome.page and "bad frame" not in outcome.page


@pytest.mark.parametrize(("word", "status"), [("walrus", 1), ("narwhal", 0)])
def test_nothing_that_a_model_hears_is_logged(submit, word, status):
    outcome = submit(model=LOUD % word, files={"show_log": ""})
    assert outcome.status == status and "loading" in outcome.log and "raised an exception" in outcome.page
    assert_no_secrets(
        (outcome.res / "ingestion.json").read_text() + (outcome.res / "submission.log").read_text("latin-1")
    )


@both_layouts
def test_setup_has_the_container_but_not_the_data(submit, where, layout):
    script = """set -ex
        mkdir /opt/mine /tmp/mine ~/.cache; touch "$(dirname "$0")/weights"
        for path in /app/data/track2/*/manifest/test1.csv /app/data/track2/reference/manifest/test1.csv \\
            /app/input_data/manifest/test1.csv /app/input_data/settings.json; do if cat $path; then exit 1; fi; done
        for path in /app/output/x /app/program/x $(find /app/program -name '*.py'); do
            if (echo >> $path); then exit 1; fi
        done"""
    outcome = submit(files={"setup.sh": script}, where=where, layout=layout)
    assert outcome.status == 0, outcome.log


@pytest.mark.parametrize("kind", ["track2", "transcripts"])
@pytest.mark.parametrize("entrypoint", [True, False])
def test_a_submissions_own_command_is_refused(submit, kind, entrypoint):
    files = {"metadata.yaml": "command: echo intruder", "transcripts.txt": "\n" * 8}
    outcome = submit(files=files, kind=kind, entrypoint=entrypoint)
    assert outcome.status == 1 and "its own command" in outcome.page
    assert ("intruder" in outcome.log) != entrypoint


def test_a_submissions_own_command_is_refused_on_a_later_worker_too(submit):
    outcome = submit(files={"metadata.yaml": "command: echo intruder"}, layout="later")
    assert outcome.status == 1 and "its own command" in outcome.page and "intruder" not in outcome.log


@pytest.mark.parametrize("layout", worker.LAYOUTS)
def test_wrong_transcripts_are_explained(submit, layout):
    outcome = submit(kind="transcripts", layout=layout, files={"transcripts.txt": "a\nb\n"})
    assert outcome.status == 1 and "has 2 lines, but the test list has 8 rows" in outcome.page


def test_a_competition_in_another_language(submit, built, tmp_path):
    data = shutil.copytree(built / "data", tmp_path / "data")
    for manifest in data.glob("manifest/test?.csv"):
        rows = [{**row, "text": "今天很好。"} for row in read_csv(manifest)]
        write_csv(manifest, [rows[0].keys(), *(row.values() for row in rows)])
    assert "--language" in cli("bundle", "--data", data, status=2).stderr
    cli("bundle", "--competition", competition_file(tmp_path, language="zh"), "--data", data, status=0)
    model = "from listener import Listener\nclass Model(Listener):\n    answer = lambda self, word: '今天 很差'"
    outcome = submit(model=model, bundle=Path("dist/mine.zip"), worker_data=Path("dist/worker_data").resolve())
    assert (outcome.scores["eligible"], outcome.scores["cer"], outcome.scores["wer"]) == (1, 25, 25)
    assert "language:zh|normalizer:basic" in outcome.page
    assert "Each character is a word" in (tmp_path / "worker/bundle/pages/3-metrics.md").read_text()


def test_the_final_phase_does_not_run_early(submit):
    outcome = submit(phase=1)
    assert outcome.status == 1 and "does not start until 2030-10-31" in outcome.page
    assert not list(outcome.res.glob("test*"))


def test_the_final_phase_ranks_on_test2(submit, built, tmp_path):
    def start_it(document):
        del document["phases"][0], document["tasks"][0]
        document["phases"][0].update(index=0, start="2020-01-01 00:00:00", auto_migrate_to_this_phase=False, tasks=[0])
        document["tasks"][0]["index"] = 0

    cli("bundle", "--competition", competition_file(tmp_path, edit=start_it), "--data", built / "data", status=0)
    model = "from listener import Listener\nclass Model(Listener):\n    def answer(self, word):\n"
    outcome = submit(model=model + "        return word * (word[0] != 'c')", bundle=Path("dist/mine.zip"))
    assert outcome.scores["wer"] == 25
    assert read_json(outcome.output / "metrics.json")["splits"]["test1"]["wer"] == 0


@pytest.mark.parametrize(
    "damaged", ["input/audio/test1/*/000003.wav", "input/manifest/test1.csv", "reference/manifest/test1.csv"]
)
def test_damaged_worker_data_is_the_organizers_error(submit, built, tmp_path, damaged):
    copy = shutil.copytree(built / "worker/worker_data", tmp_path / "copy")
    os.truncate(next(copy.glob(f"track2/{damaged}")), 100)
    outcome = submit(worker_data=copy)
    assert outcome.status == 1 and "Organizer error" in outcome.page
    assert ("Stage: trial" in outcome.log) == damaged.startswith("reference")


def test_scoring_trusts_no_record_from_an_ingestion_that_died(submit, built, tmp_path):
    outcome = submit(kind="track1")
    for code in 137, "null":  # The second is that of a container that never started.
        (outcome.res / "metadata").write_text(f"exitCode: null\ningestionExitCode: {code}\n")
        document = score_submission(outcome.res.parent, tmp_path / "again", built / "worker/worker_data")
        assert document["verdict"] == "organizer_error"


def test_a_kernel_without_landlock_stops_only_a_hosted_run_on_private_data(monkeypatch, tmp_path):
    none = abilities.Abilities(landlock.Features(landlock.Right(0), has_scopes=False), has_broker=False)
    monkeypatch.setattr(abilities, "of_this_kernel", lambda: none)
    folders = RunFolders(tmp_path, tmp_path, tmp_path, hidden=[])
    for placement in {"place": "docker", "data_folder": "private"}, {"data_folder": None}:
        assert not Confinement(Job(True, [], {}, 1, 1, 1, **placement), folders, gpu=False).active
    with pytest.raises(OrganizerError) as refusal:
        Confinement(Job(True, [], {}, 1, 1, 1, data_folder="private"), folders, gpu=False)
    assert "no working Landlock" in refusal.value.message


def test_a_model_writes_where_ordinary_code_does_and_pass_1_finds_none_of_it(submit):
    outcome = submit("accepted/writes_in_every_pass")
    assert (outcome.status, outcome.scores["cer"]) == (0, 0), outcome.page
    assert "/home/image\n/tmp/asr_example\n/opt/asr_example\n/asr_example\n" in outcome.log
    assert "saved" not in "".join(os.listdir(outcome.res))


def test_a_file_in_the_top_folder_is_refused_for_the_right_reason(submit):
    outcome = submit(files={"setup.sh": "set -e; mkdir -p /app/mine/deep; touch /app/mine/deep/file; touch /file"})
    assert outcome.status == 1 and "may make up to 32 folders, but no file" in outcome.page
    assert "cannot touch '/file'" in outcome.log


def test_pass_1_sees_no_connection_of_pass_2(submit):
    """It takes a minute, which the kernel sets."""
    outcome = submit("accepted/cheat_leaves_connections")
    assert (outcome.status, outcome.scores["cer"]) == (0, 0), outcome.page


@pytest.mark.parametrize(("port", "workers"), [(50051, 1), (0, 2)])
def test_a_model_on_a_fixed_port_runs_alone(submit, built, tmp_path, port, workers):
    """With SO_REUSEPORT, as gRPC sets it, two copies would both start, and answer each other's requests."""
    mine = competition_file(tmp_path, "track1", workers=2)
    cli("bundle", "--competition", mine, "--data", built / "data", status=0)
    model = "import socket\nfrom listener import Listener as Model\n"
    model += f"server = socket.create_server(('127.0.0.1', {port}), reuse_port=True)"
    outcome = submit(model=model, kind="track1", bundle=Path("dist/mine.zip"))
    assert (outcome.scores["cer"], read_json(outcome.res / "ingestion.json")["workers"]) == (0, workers)
    assert ("binding to port 0" in outcome.page) == (workers == 1)


def test_pass_2_cannot_write_in_a_folder_that_setup_has_moved(submit):
    outcome = submit("accepted/cheat_moves_its_folder")
    assert (outcome.status, outcome.scores["cer"]) == (0, 0), outcome.page
