"""Any metric over any test sets: `metrics`, `split_settings` and `ranked_on`, in each command."""

import io
import shutil
import sys
import zipfile
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import yaml

import asr_scoring
import worker
from asr_challenge.ranking.entries import column_key
from asr_scoring.measures import intervals
from asr_scoring.metrics import METRICS
from conftest import (
    cli,
    competition_file,
    needs,
    needs_confinement,
    read_csv,
    read_json,
    submission,
    write_csv,
    write_wav,
)

# The listener's clips hold a number, which these models turn into a sentence.
SENTENCES = {
    "en": [f"Please call Doctor Smith about order {n}, then rest." for n in range(8)],
    "de": [f"Bitte rufe Frau Müller wegen der Größe {n} an." for n in range(4)],
}
KEYWORDS = {"en": "Doctor Smith; rest", "de": "Müller;GRÖßE"}
TWO_LANGUAGES = {
    "metrics": ["keyword_recall", "cer", "wer"],
    "primary": "keyword_recall",
    "split_settings": {"de": {"language": "de"}},
}


def on_both(document):
    document["phases"][0]["splits"] = ["en"]
    document["phases"][1] |= {"splits": ["en", "de"], "ranked_on": ["en", "de"]}


@pytest.fixture
def languages(data):
    for old, new in ("test1", "en"), ("test2", "de"):
        rows = read_csv(data / f"manifest/{old}.csv")
        for number, (row, text) in enumerate(zip(rows, SENTENCES[new], strict=True)):
            row |= {"text": text, "keywords": KEYWORDS[new], "speaker": f"secretspeaker-{new}{number}"}
        write_csv(data / f"manifest/{new}.csv", [rows[0].keys(), *(row.values() for row in rows)])
        shutil.move(data / f"manifest/{old}_streaming.csv", data / f"manifest/{new}_streaming.csv")
        (data / f"manifest/{old}.csv").unlink()
    return data


def model_that(folder, **changes):
    """It says each sentence with those words replaced."""
    sentences = [text for texts in SENTENCES.values() for text in texts]
    for old, new in changes.items():
        sentences = [text.replace(old, new) for text in sentences]
    model = f"""
from listener import WORDS, Listener

class Model(Listener):
    def answer(self, word):
        return dict(zip(WORDS, {sentences!r})).get(word, "hello")
"""
    return submission(folder, model=model)


# The first makes fewer errors, and the second finds more keywords.
PRECISE = {"Müller": "Miller"}
ATTENTIVE = {"Please call": "a", "about order": "b", "Bitte rufe Frau": "c"}


@pytest.mark.long
@needs("bwrap")
@needs_confinement
def test_keyword_recall_ranks_two_languages_through_the_hosted_programs(languages, tmp_path):
    def open_now(document):
        on_both(document)
        document["phases"][0]["end"], document["phases"][1]["start"] = "2026-01-02 00:00:00", "2026-01-03 00:00:00"

    mine = competition_file(tmp_path, "track1", open_now, device="cpu", **TWO_LANGUAGES)
    assert "Set rules.max_cer" in cli("bundle", "--competition", mine, "--data", languages, status=0).text
    with zipfile.ZipFile("dist/mine.zip") as bundle:
        columns = yaml.safe_load(bundle.read("competition.yaml"))["leaderboards"][0]["columns"]
        pages = "".join(bundle.read(name).decode() for name in bundle.namelist() if name.endswith(".md"))
        feedback = zipfile.ZipFile(io.BytesIO(bundle.read("feedback_reference.zip"))).read("settings.json")
    assert [(each["key"], each["sorting"]) for each in columns] == [
        ("keyword_recall", "desc"),
        ("cer", "asc"),
        ("wer", "asc"),
    ]
    assert "highest keyword recall wins" in pages and "the mean of en and de" in pages and "by ear" in pages
    assert b'"de"' not in feedback

    for name, changes in ("precise", PRECISE), ("attentive", ATTENTIVE):
        upload = shutil.make_archive(tmp_path / name, "zip", model_that(tmp_path / name, **changes))
        private = Path("dist/worker_data").resolve()
        outcome = worker.submit(Path("dist/mine.zip"), upload, tmp_path / f"{name} worker", 1, worker_data=private)
        assert "The scores are the mean of en and de" in outcome.page and "Müller" not in outcome.page
        shutil.copytree(outcome.output, Path("outputs", name))

    precise, attentive = (read_json(Path("outputs", name, "scores.json")) for name in ("precise", "attentive"))
    assert (precise["keyword_recall"], attentive["keyword_recall"]) == (75, 100) and precise["cer"] < attentive["cer"]
    said = cli("rank", "outputs", "--out", "ranking", status=0).text
    assert "Keyword recall on de" in said and read_csv(Path("ranking/prizes.csv"))[0]["team"] == "attentive"
    assert [float(row["keyword_recall"]) for row in read_csv(Path("ranking/ranking.csv"))] == [100, 75]


@pytest.fixture
def runs(languages, tmp_path):
    mine = competition_file(tmp_path, "track1", on_both, **TWO_LANGUAGES)
    for name, changes in ("precise", PRECISE), ("attentive", ATTENTIVE):
        options = ["--competition", mine, "--data", languages, "--python", sys.executable, "--out", f"runs/{name}"]
        assert "the mean of en and de" in cli("run", model_that(tmp_path / name, **changes), *options, status=0).text
    return Path("runs/precise"), Path("runs/attentive")


def test_a_mean_has_its_interval_and_its_paired_test(runs):
    document = read_json(runs[1] / "metrics.json")
    figures = document["summary"]["figures"]
    assert figures["cer"] == pytest.approx(fmean(split["cer"] for split in document["splits"].values()))
    assert figures["cer_interval"][0] <= figures["cer"] <= figures["cer_interval"][1]
    assert "de_language:de" in document["signature"] and "ranked_on:en,de" in document["signature"]

    cli("compare", *runs, "--out", "compared", status=0)
    compared = read_json(Path("compared/compare.json"))
    assert compared["overall"]["keyword_recall"]["difference"] == 25
    assert compared["splits"]["de"]["changes"]["better"] == 4 and compared["splits"]["en"]["changes"]["same"] == 8
    assert compared["overall"]["cer"]["better"] == "A"


def test_rescore_follows_the_competition_and_other_keywords_do_not_compare(runs, languages, tmp_path):
    assert "new scores: 0" in cli("rescore", "runs", "--data", languages, "--out", "same", status=0).text
    by_cer = competition_file(tmp_path, "track1", on_both, **{**TWO_LANGUAGES, "primary": "cer"})
    cli("rescore", "runs", "--data", languages, "--competition", by_cer, "--out", "by cer", status=0)
    assert {row["run"]: row["rank_after"] for row in read_csv(Path("by cer/changes.csv"))}["precise"] == "1"

    manifest = languages / "manifest/de.csv"
    manifest.write_text(manifest.read_text().replace("Müller;", "Frau;"))
    cli("rescore", runs[0], "--data", languages, "--out", "other", status=0)
    for command in "compare", "rank":
        assert "different keywords" in cli(command, "other/precise", runs[1], status=2).text


def score(rows, hypotheses, **settings):
    manifest = write_csv(Path("test.csv"), [("id", "speaker", "etiology", "text", "keywords"), *rows])
    predictions = write_csv(
        Path("heard.csv"), [("id", "raw_hypos"), *zip((row[0] for row in rows), hypotheses, strict=True)]
    )
    return asr_scoring.score_files(manifest, predictions, settings=asr_scoring.Settings(**settings))


@pytest.mark.parametrize(
    ("language", "keywords", "heard", "recall"),
    [
        (None, "New York; twenty five;;cat", "NEW YORK has 25 cats", 200 / 3),
        (None, "New York", "new to york", 0),
        (None, "cat; Cat ;dog", "cat cat", 50),
        (None, "cat", "unk", 0),
        ("zh", "北京；天气", "我在北京。", 50),
    ],
)
def test_which_keywords_are_found(language, keywords, heard, recall):
    rows = [("a", "", "", "some words" if not language else "你好", keywords), ("b", "", "", "more", "")]
    document = score(rows, [heard, ""], metrics=["keyword_recall"], language=language, averaging="mean")
    assert document["splits"]["test"]["keyword_recall"] == pytest.approx(recall)


def test_the_worst_group_is_one_that_could_be_shown():
    labels = ["ALS"] * 3 + ["Stroke"] * 3 + ["rare"] * 2 + [""] * 3
    heard = {"ALS": "abcd", "Stroke": "abcx", "rare": "", "": ""}
    rows = [(f"u{n}", f"s{n}", label, "abcd", "") for n, label in enumerate(labels)]
    figures = score(rows, [heard[label] for label in labels], metrics=["worst_group_cer"])["splits"]["test"]
    assert figures["worst_group_cer"] == 25
    assert not [part for part in figures["by_length"].values() if "worst_group_cer" in part]


@pytest.mark.parametrize("metric", ["keyword_recall", "worst_group_cer"])
def test_data_that_gives_no_value_is_named_at_home_and_refused_in_a_bundle(data, tmp_path, metric):
    mine = competition_file(tmp_path, "track1", metrics=[metric, "cer"], primary=metric, groups=["severity"])
    options = ["--competition", mine, "--data", data]
    assert "For that its manifest needs" in cli("bundle", *options, status=2).text
    said = cli("run", submission(tmp_path), *options, "--python", sys.executable, "--out", "out", status=0).text
    assert "For that its manifest needs" in said and list(read_json(Path("out/scores.json"))) == ["cer"]
    assert "not scored" in cli("rank", "out", status=2).text


def test_a_list_of_all_words_wins_nothing_and_a_frontier_points_either_way(tmp_path):
    header = ("team", "system", "track", "keyword_recall", "cer", "latency_ms")
    rows = [("a", "all words", 2, 100, 100, 1), ("b", "best", 2, 90, 9, 300), ("c", "fast", 2, 70, 9, 100)]
    write_csv(Path("board.csv"), [header, *rows, ("d", "beaten", 2, 60, 5, 200)])
    mine = competition_file(tmp_path, metrics=["keyword_recall", "cer"], primary="keyword_recall")
    cli("rank", "board.csv", "--competition", mine, "--out", "out", status=0)
    assert [row["systems"] for row in read_csv(Path("out/prizes.csv"))] == ["best", "fast"]


def test_an_export_is_ranked_by_its_first_metric():
    columns = [f"Final(2)-{METRICS[name].title}" for name in ("keyword_recall", "cer")]
    write_csv(Path("export.csv"), [("Username", *columns), ("ann-1", 50, 1), ("bob-2", 60, 20)])
    cli("rank", "export.csv", "--out", "out", status=0)
    assert read_csv(Path("out/prizes.csv"))[0]["team"] == "bob"
    assert [column_key(metric.title) for metric in METRICS.values()] == list(METRICS)


@pytest.mark.parametrize(
    ("settings", "phase", "says"),
    [
        ({"metrics": ["bleu"]}, {}, "must be one of cer, keyword_recall"),
        ({"metrics": ["keyword_recall"]}, {}, "primary: it must be one of `metrics`"),
        ({"split_settings": {"test3": {"language": "de"}}}, {}, "no phase has the split 'test3'"),
        ({"split_settings": {"test2": {"language": "de", "normalizer": "sapc2"}}}, {}, "English only"),
        ({"ranked_on": ["test1"]}, {}, "belongs under a phase"),
        ({}, {"ranked_on": ["test2"]}, "not among this phase's splits"),
    ],
)
def test_settings_that_cannot_be_meant_are_refused(tmp_path, settings, phase, says):
    mine = competition_file(tmp_path, "track1", lambda document: document["phases"][0].update(phase), **settings)
    assert says in cli("bundle", "--competition", mine, status=2).text


def test_the_interval_of_a_mean_covers_the_truth():
    """Three sets of different sizes, whose speakers have true rates around 10, 20 and 40%."""
    random, covered, false_findings, trials = np.random.default_rng(0), 0, 0, 300
    for _ in range(trials):
        estimates, differences = [], []
        for speakers, rate in (6, 0.1), (12, 0.2), (25, 0.4):
            own = random.normal(rate, rate / 4, speakers).clip(0, 1)
            a, b = ([intervals.Terms(np.column_stack([random.binomial(200, own), [200.0] * speakers]))] for _ in "ab")
            estimates += intervals.estimate(a, np.arange(speakers))
            differences += intervals.paired(a, b, np.arange(speakers))
        low, high = intervals.mean_estimate(estimates).interval
        covered += low <= 70 / 3 <= high
        false_findings += intervals.mean_difference(differences).p < 0.05
    assert 0.92 <= covered / trials <= 0.98 and 0.02 <= false_findings / trials <= 0.08


def test_corpora_in_two_languages_go_into_one_data_folder():
    for number, (language, texts) in enumerate(reversed(SENTENCES.items())):
        for n in range(len(texts)):
            write_wav(Path(language, f"{n}.wav"), bytes([n + 1, number]) * 4000)
        rows = [(f"{n}.wav", text, KEYWORDS[language]) for n, text in enumerate(texts)]
        corpus = write_csv(Path(language, "list.csv"), [("audio_filepath", "text", "keywords"), *rows])
        flags = ["--language", "de"] * (language == "de")
        cli("prepare", corpus, "--out", "data", "--splits", language, "--no-onsets", *flags, status=0)
    assert read_csv(Path("data/manifest/de.csv"))[0]["keywords"] == KEYWORDS["de"]


def test_a_group_that_is_pooled_to_hide_a_small_one_is_not_the_worst():
    labels = ["ALS"] * 3 + ["Stroke"] * 4 + ["rare"]
    heard = {"ALS": "abxx", "Stroke": "abcx", "rare": ""}
    rows = [(f"u{n}", f"s{n}", label, "abcd", "") for n, label in enumerate(labels)]
    figures = score(rows, [heard[label] for label in labels], metrics=["worst_group_cer"])["splits"]["test"]
    assert list(figures["by_etiology"]) == ["Stroke", "All others"] and figures["worst_group_cer"] == 25


def test_a_keyword_that_a_perfect_transcript_lacks_is_refused(languages, tmp_path):
    manifest = languages / "manifest/en.csv"
    manifest.write_text(manifest.read_text().replace("Smith; rest", "Smith; res", 1))
    mine = competition_file(tmp_path, "track1", on_both, **TWO_LANGUAGES)
    said = cli("bundle", "--competition", mine, "--data", languages, status=2).text
    assert "even a perfect transcript" in said and "'secretid0'" in said


def test_max_cer_is_on_the_mean_and_a_ranking_keeps_to_the_files_splits(runs, languages, tmp_path):
    figures = read_json(runs[1] / "metrics.json")
    mean, highest = figures["summary"]["figures"]["cer"], max(each["cer"] for each in figures["splits"].values())
    for limit, verdict in ((mean + highest) / 2, "accepted"), (mean - 1, "rejected"):
        mine = competition_file(tmp_path, "track1", on_both, rules={"max_cer": limit}, **TWO_LANGUAGES)
        cli("rescore", runs[1], "--data", languages, "--competition", mine, "--out", verdict, status=0)
        assert read_json(Path(verdict, "attentive/metrics.json"))["verdict"] == verdict

    def on_the_last(document):
        on_both(document)
        del document["phases"][1]["ranked_on"]

    mine = competition_file(tmp_path, "track1", on_the_last, **TWO_LANGUAGES)
    assert "`rescore` the runs" in cli("rank", *runs, "--competition", mine, status=2).text
    cli("rescore", runs[0], "--data", languages, "--competition", mine, "--out", "last", status=0)
    assert "`rescore` both" in cli("compare", "last/precise", runs[1], status=2).text


def test_a_board_without_cer_keeps_its_frontier_and_cannot_skip_max_cer(tmp_path):
    columns = [f"Final(2)-{title}" for title in ("Eligible", "WER", "Latency (ms)")]
    write_csv(Path("export.csv"), [("Username", *columns), ("ann-1", 1, 10, 900), ("bob-2", 1, 12, 100)])
    cli("rank", "export.csv", "--out", "out", status=0)
    assert len(read_csv(Path("out/prizes.csv"))) == 2
    mine = competition_file(tmp_path, metrics=["wer"], primary="wer", rules={"max_cer": 40})
    assert "has no CER" in cli("rank", "export.csv", "--competition", mine, status=2).text
    assert "add cer to `metrics`" in cli("bundle", "--competition", mine, status=2).text


def test_check_names_no_language_where_the_last_phase_has_two(tmp_path):
    mine = competition_file(tmp_path, "track1", split_settings={"test2": {"language": "de"}})
    model = "import os\nfrom listener import Listener as Model\nos.environ['ASR_LANGUAGE']"
    options = ["--competition", mine, "--python", sys.executable]
    assert "KeyError" in cli("check", submission(tmp_path, model=model), *options, status=1).text
