import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import make_transcripts
from asr_scoring.measures import intervals
from conftest import TESTS, cli, competition_file, read_csv, read_json, write_csv
from streams import record


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`better` gets every row of one etiology right."""
    folder = tmp_path_factory.mktemp("runs")
    make_transcripts.write(folder, 3000, seed=2)
    manifest, predictions = read_csv(folder / "bench.csv"), read_csv(folder / "bench.predict.csv")
    mended = [
        (a["id"], a["text"] if a["etiology"] == "ALS" else b["raw_hypos"])
        for a, b in zip(manifest, predictions, strict=True)
    ]
    write_csv(folder / "better.csv", [("id", "raw_hypos"), *mended])
    write_csv(folder / "reversed.csv", [manifest[0].keys(), *(row.values() for row in manifest[::-1])])
    write_csv(folder / "less/bench.csv", [manifest[0].keys(), *(row.values() for row in manifest[1:])])
    for name, *arguments in (
        ("base", folder / "bench.csv", folder / "bench.predict.csv"),
        ("better", folder / "reversed.csv", folder / "better.csv", "--competition", "track1"),
        ("other_data", folder / "less/bench.csv", folder / "bench.predict.csv"),
        ("other_settings", folder / "bench.csv", folder / "bench.predict.csv", "--competition", "transcripts"),
    ):
        cli("score", *arguments, "--out", folder / name, status=0)
    return folder


def test_a_run_does_not_differ_from_itself(runs):
    assert "No difference in CER on bench (p = 1)" in cli("compare", runs / "base", runs / "base", status=0).stdout


def test_a_gain_is_found_where_it_is(runs):
    cli("compare", runs / "base", runs / "better", "--out", "out", status=0)
    split = read_json(Path("out/compare.json"))["splits"]["bench"]
    assert split["overall"]["cer"]["a"] == read_json(runs / "base/scores.json")["cer"]
    assert split["overall"]["cer"]["b"] == read_json(runs / "better/scores.json")["cer"]
    findings = {label: group["cer"]["finding"] for label, group in split["by_etiology"].items()}
    assert findings.pop("ALS") == "B is better" and set(findings.values()) == {"No difference"}


@pytest.mark.parametrize(
    ("other", "cause"),
    [("other_data", "different data"), ("other_settings", "different settings"), ("less", "no metrics.json")],
)
def test_runs_that_cannot_be_compared(runs, other, cause):
    assert cause in cli("compare", runs / "base", runs / other, status=2).stderr


@pytest.mark.parametrize("speakers", [6, 40])
def test_intervals_cover_the_truth_95_times_in_100(speakers):
    """Speakers' error rates are Beta(3, 7), so 30% in truth, and B's are lower by a factor that is 0.9 on average."""
    rng, trials, covered = np.random.default_rng(1), 600, np.zeros(2)
    for _ in range(trials):
        speaker = np.repeat(np.arange(speakers), rng.integers(10, 30, speakers))
        words, rate = rng.integers(3, 25, len(speaker)), rng.beta(3, 7, speakers)
        a, b = (
            np.column_stack([rng.binomial(words, each[speaker]), words]).astype(float)
            for each in (rate, rate * rng.uniform(0.8, 1.0, speakers))
        )
        a, b = [intervals.Terms(a)], [intervals.Terms(b)]
        (low, high), difference = intervals.estimate(a, speaker)[0].interval, intervals.paired(a, b, speaker)[0]
        covered += low <= 30 <= high, difference.interval[0] <= -3 <= difference.interval[1]
        assert (difference.p < 0.05) == (difference.interval[0] * difference.interval[1] > 0)
    print("coverage", speakers, covered / trials)
    assert covered / trials == pytest.approx([0.95, 0.95], abs=0.03)


@pytest.mark.parametrize(("freedom", "tabulated"), [(1, 12.706), (5, 2.571), (30, 2.042), (1000, 1.962)])
def test_students_t(freedom, tabulated):
    assert intervals._t_critical(freedom) == pytest.approx(tabulated, abs=0.001)


@pytest.mark.parametrize(
    ("size", "finding"), [(2, "Too little data to say"), (5, "Too little data"), (8, "(p = 0.00781)")]
)
def test_equal_gains_on_a_few_utterances_prove_little(size, finding):
    write_csv(Path("dev.csv"), [("id", "text"), *((n, "good day") for n in range(size))])
    for name, text in ("a", "good"), ("b", "good day"):
        write_csv(Path("predict.csv"), [("id", "raw_hypos"), *((n, text) for n in range(size))])
        cli("score", "dev.csv", "predict.csv", "--out", name, status=0)
    said = cli("compare", "a", "b", status=0).stdout
    assert finding in said and "0.001" not in said


def test_any_columns_can_be_groups(tmp_path):
    rows = [
        (n, f"s{n}", "mild" if n < 3 else "severe" if n < 7 else "rare", "north", "good day", "good") for n in range(8)
    ]
    write_csv(Path("both.csv"), [("id", "speaker", "Severity", "accent", "text", "hypothesis"), *rows])
    mine = competition_file(tmp_path, "track1", groups=["severity", "Accent", "age"])
    done = cli("score", "both.csv", "both.csv", "--competition", mine, "--out", "run", status=0)
    split = read_json(Path("run/metrics.json"))["splits"]["both"]
    assert (list(split["by_severity"]), list(split["by_accent"])) == (["severe", "All others"], ["north"])
    assert "not broken down by 'age'" in done.stdout and "by_etiology" not in split
    assert "rare" in Path("run/report.html").read_text() and "rare" not in Path("run/detailed_results.html").read_text()
    assert "severity: mild" in cli("compare", "run", "run", status=0).stdout
    mine = competition_file(tmp_path, "track1", groups=["text"])
    assert "cannot be broken down" in cli("score", "both.csv", "both.csv", "--competition", mine, status=2).stderr


def timed_run(name, first_word_s, wrong, seed=0):
    """Twelve speakers, with four streamed utterances each."""
    chance, ids = np.random.default_rng(seed), [f"u{n}" for n in range(48)]
    write_csv(Path("dev.csv"), [("id", "speaker", "text"), *((id_, n % 12, "turn on") for n, id_ in enumerate(ids))])
    write_csv(Path("onsets.csv"), [("id", "mfa_speech_start"), *((id_, 1) for id_ in ids)])
    texts = {id_: "turn off" if n < wrong else "turn on" for n, id_ in enumerate(ids)}
    write_csv(Path("predict.csv"), [("id", "raw_hypos"), *texts.items()])
    records = {id_: record([(1 + first_word_s + chance.uniform(0, 0.1), "turn"), (3, texts[id_])]) for id_ in ids}
    Path("partials.json").write_text(json.dumps(records))
    streams = ["--partials", "partials.json", "--streaming-manifest", "onsets.csv"]
    cli("score", "dev.csv", "predict.csv", *streams, "--out", name, status=0)


def test_latency_is_tested_too_and_many_runs_are_corrected_for():
    for seed, (name, first_word_s, wrong) in enumerate([("base", 0.4, 20), ("slow", 0.9, 0), ("best", 0.1, 0)]):
        timed_run(name, first_word_s, wrong, seed)
    assert "It is a trade. B is better in CER on dev" in cli("compare", "base", "slow", status=0).stdout
    assert "B is better on both" in cli("compare", "base", "best", "--out", "two", status=0).stdout
    two = read_json(Path("two/compare.json"))["splits"]["dev"]
    assert two["overall"]["latency_ms"]["b"] == pytest.approx(read_json(Path("best/scores.json"))["latency_ms"])
    assert sorted(two["changes"]["better_ids"]) == sorted(f"u{n}" for n in range(20)) and two["changes"]["worse"] == 0

    said = cli("compare", "base", "slow", "best", "--out", "all", status=0).stdout
    assert "Not clearly beaten by another run: C. The p-values are corrected for 3 comparisons." in said
    corrected = read_json(Path("all/compare.json"))["pairs"][1]["splits"]["dev"]["overall"]["cer"]
    assert corrected["p"] == pytest.approx(3 * two["overall"]["cer"]["p"])


def test_holms_method():
    assert intervals.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("speakers", [6, 40])
def test_latencys_interval_covers_the_truth(speakers):
    """TTFT-stable and TTLT are symmetric about 500 and 100 ms, so the true latency is 300."""
    rng, trials, covered = np.random.default_rng(1), 300, 0
    for _ in range(trials):
        speaker = np.repeat(np.arange(speakers), 100 // speakers)
        times = rng.normal([500, 100], [80, 10], (speakers, 2))[speaker] + rng.normal(0, [120, 20], (len(speaker), 2))
        low, high = intervals.estimate_latency(times, speaker).interval
        covered += low <= 300 <= high
    print("coverage", speakers, covered / trials)
    assert covered / trials == pytest.approx(0.95, abs=0.04)


def test_runs_without_partials_are_ranked_by_accuracy(runs):
    said = cli("rank", runs / "base", runs / "better", status=0).stdout
    assert "Track 1" in said and read_csv(Path("runs/ranking/prizes.csv"))[0]["team"] == "better"


def test_a_difference_within_the_noise_between_runs_is_no_finding():
    timed_run("a", 0.4, 0)
    timed_run("b", 0.4002, 0)
    assert "No clear difference in latency" in cli("compare", "a", "b", status=0).stdout


def test_latencys_interval_is_below_zero_only_if_some_times_are():
    times, speakers = np.array([[20.0, 30], [90, 60], [900, 80], [2500, 40]]), np.arange(4)
    assert intervals.estimate_latency(times, speakers).interval[0] == 0
    assert intervals.estimate_latency(times - [300, 0], speakers).interval[0] == (20 - 300 + 30) / 2


def test_more_runs_than_there_are_letters():
    folders = [shutil.copytree(TESTS / "stored/format2/run", f"run{number}") for number in range(27)]
    said = cli("compare", *folders, status=0).text
    assert "AA" in said and "run26" in said
