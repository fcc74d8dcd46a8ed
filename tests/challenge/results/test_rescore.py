"""`rescore` gives what `score` and `run` would, and says what changed."""

import shutil
from pathlib import Path

import pytest

import corpora
import make_transcripts
from asr_challenge import assets
from conftest import TESTS, cli, competition_file, read_csv, read_json, write_csv
from stand_in_codabench.fixtures import transcripts

STORED = TESTS / "stored"


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED / "format2/run", tmp_path / "runs/alice-21")


@pytest.mark.long
def test_many_systems_get_the_figures_that_score_gives(tmp_path):
    """There are enough utterances for several processes to be used."""
    make_transcripts.write(Path("data/manifest"), 17_000, seed=1)
    predictions = Path("data/manifest/bench.predict.csv").rename("all.csv")
    rows = [tuple(row.values()) for row in read_csv(predictions)]
    for seed in range(3):
        write_csv(
            Path(f"runs/{seed}/bench.predict.csv"), [("id", "raw_hypos"), *((id_, text[seed:]) for id_, text in rows)]
        )

    cli("rescore", "runs", "--data", "data", "--out", "out", status=0)

    cli("score", "data/manifest/bench.csv", "runs/2/bench.predict.csv", "--out", "alone", status=0)
    for name in "metrics.json", "scores.json", "bench.utterances.csv":
        assert Path("out/2", name).read_bytes() == Path("alone", name).read_bytes()
    assert not list(Path("out").rglob("*.html"))
    cli("compare", "out/0", "out/2", status=0)


@pytest.mark.parametrize("version", ["format1", "format2", "format3"])
def test_a_stored_run_keeps_its_figures_when_nothing_has_changed(version, data):
    earlier = read_json(STORED / version / "run/metrics.json")
    said = cli("rescore", STORED / version / "run", "--data", data, "--out", "out", "--pages", status=0).text
    assert "new verdict: 0; with a new rank: 0; with new scores: 0" in said
    assert read_json(Path("out/run/scores.json")) == read_json(STORED / version / "run/scores.json")
    again = read_json(Path("out/run/metrics.json"))
    assert list(again["splits"]) == list(earlier["splits"]) and again["run"]["machine"] == earlier["run"]["machine"]
    assert Path("out/run/report.html").exists()


def test_a_rejection_on_one_split_holds_for_the_run_and_each_change_is_listed(stored, data, tmp_path):
    other = shutil.copytree(stored, stored.with_name("bob-22"))
    predictions = stored / "test1.predict.csv"
    predictions.write_text(predictions.read_text().replace("zebra", "horse"))

    said = cli("rescore", stored, other, "--data", data, "--out", "out", status=0).text

    assert "accepted -> rejected (inconsistent_passes)" in said
    changes = {row["run"]: (row["rank_before"], row["rank_after"]) for row in read_csv(Path("out/changes.csv"))}
    assert changes == {"alice-21": ("1", ""), "bob-22": ("2", "1")}
    said = cli("rank", *Path("out").glob("[!.]*"), "--out", "ranking", status=0).text
    assert "Rejected: alice-21 of alice-21, by the rule inconsistent_passes" in said
    (mismatch,) = read_csv(Path("ranking/mismatches.csv"))
    assert [mismatch[key] for key in ("system", "split", "pass1", "pass2")] == ["alice-21", "test1", "horse", "zebra"]
    assert "zebra" not in Path("ranking/ranking.html").read_text()


def test_a_run_that_cannot_be_scored_does_not_stop_the_others(stored, data):
    other = shutil.copytree(stored, stored.with_name("bob-22"))
    cli("rescore", stored.parent, "--data", data, "--out", "out", status=0)
    (other / "test1.partial_results.json").write_text("{")
    assert "bob-22 was not rescored" in cli("rescore", stored.parent, "--data", data, "--out", "out", status=2).text
    assert "lacks 'bob-22'" in cli("rank", "out", status=2).text and Path("out/bob-22/scores.json").exists()
    assert "missing from its folder: 'bob-22'" in cli("rank", "out", "--exclude", "bob-22", status=0).text
    assert [row["system"] for row in read_csv(Path("runs/ranking/ranking.csv"))] == ["alice-21"]


def test_what_would_give_a_wrong_verdict_or_lose_a_result_is_refused(stored, data, tmp_path):
    def refusal(*arguments):
        return cli("rescore", stored, "--data", data, *arguments, status=2).text

    assert "would replace" in refusal("--out", stored.parent)
    assert "each track apart" in refusal("--out", "out", "--competition", competition_file(tmp_path, "track1"))
    with (data / "manifest/test1_streaming.csv").open("a") as file:
        file.write("secretid2,0.1\n")
    assert "never streamed 'secretid2'" in refusal("--out", "out")
    (stored / "test1.partial_results.json").unlink()
    assert "lost some of its files for test1" in refusal("--out", "out")


def test_folders_that_were_fetched_with_format_2_still_open():
    """They are from Codabench 1.25, where the Track 2 kit ran on the demo data."""
    cli("rescore", STORED / "format2/fetched", "--data", assets.DEMO_DATA, "--out", "out", status=0)
    assert read_json(Path("out/alice-12/scores.json")) == read_json(STORED / "format2/fetched/alice-12/scores.json")
    said = cli("rank", "out", "--out", "ranking", status=0).text
    assert "Entered after the deadline: ann-27-10" in said and "Not scored: bob-14" in said
    assert read_csv(Path("ranking/prizes.csv"))[0]["team"] == "Team Red"


@pytest.mark.parametrize("change", ["saved from a spreadsheet", "made read-only"])
def test_a_result_that_will_not_be_replaced_stays_whole(stored, data, change):
    shutil.copytree(stored, stored.with_name("bob-22"))
    cli("rescore", stored.parent, "--data", data, "--out", "out", status=0)
    table = Path("out/alice-21/test1.utterances.csv")
    if change == "made read-only":
        table.chmod(0o444)
    else:
        table.write_text(table.read_text().replace(",", ";"))
    before = corpora.contents(table.parent)

    assert "will not be replaced" in cli("rescore", stored.parent, "--data", data, "--out", "out", status=2).text

    assert corpora.contents(table.parent) == before
    assert "is not complete" in cli("rank", "out", status=2).text


@pytest.mark.parametrize("mishap", ["kill", "interrupt", "full"])
def test_a_folder_that_was_left_half_done_is_not_ranked(stored, data, monkeypatch, mishap):
    for number in range(9):
        shutil.copytree(stored, stored.with_name(f"bob-{number}"))
    with monkeypatch.context() as patch:
        patch.setenv("MISHAP", f"{mishap} 70")
        assert cli("rescore", stored.parent, "--data", data, "--out", "out").returncode
    assert 0 < len(done := [path.parent for path in Path("out").glob("[!.]*/scores.json")]) < 10
    assert all("is not complete" in cli("rank", *given, status=2).text for given in (["out"], done))
    cli("rescore", stored.parent, "--data", data, "--out", "out", status=0)
    cli("rank", "out", status=0)


def test_runs_that_were_scored_on_other_onsets_are_neither_compared_nor_ranked(stored, data):
    cli("rescore", stored, "--data", data, "--out", "a", status=0)
    streaming = data / "manifest/test1_streaming.csv"
    streaming.write_text(streaming.read_text().replace("0.0987", "0.05"))
    cli("rescore", stored.rename(stored.with_name("bob-22")), "--data", data, "--out", "b", status=0)
    for command in "compare", "rank":
        assert "different speech onsets" in cli(command, "a/alice-21", "b/bob-22", status=2).text


def test_lines_that_format_1_stored_are_not_matched_to_a_manifest_in_another_order(data):
    stored = shutil.copytree(STORED / "format1/transcripts_run", Path("transcripts_run"))
    (stored / "transcripts.txt").write_text(transcripts())  # As `fetch` adds it.
    cli("rescore", stored, "--data", data, "--out", "out", status=0)
    assert read_json(Path("out/transcripts_run/scores.json"))["wer"] == 0
    manifest = data / "manifest/test1.csv"
    header, *rows = manifest.read_text().splitlines()
    manifest.write_text("\n".join([header, *reversed(rows)]))

    assert "order" in cli("rescore", stored, "--data", data, "--out", "sorted", status=2).text

    cli("rescore", "out", "--data", data, "--out", "by id", status=0)
    assert read_json(Path("by id/transcripts_run/scores.json"))["wer"] == 0


def test_a_folder_of_runs_from_format_3_knows_what_it_lacks():
    cli("rank", shutil.copytree(STORED / "format3/rescored", "rescored"), status=0)
    shutil.move("rescored/run", "rescored/other")
    assert "lacks 'run'" in cli("rank", "rescored", status=2).text
