"""Word latency and unstable words, on records written by hand and on simulated systems."""

import random
from pathlib import Path

import pytest

from asr_scoring import InputError, Settings, score_files
from asr_scoring.evaluation import evaluate
from conftest import cli, competition_file, read_json, write_csv
from simulated_systems import Honest, make_clips, transcripts_of
from streams import files, record

CTM = ";; By hand\nu0 1 1.0 0.4 Turn\nu0 1 1.5 0.2 on\nu0 1 1.8 0.2 the 0.9\nu0 A 2.0 0.5 light.\n"
CLIPS = make_clips(random.Random(0), 100, is_disfluent=False)


def figures_of(tmp_path, events, ctm=CTM, text="Turn on the light."):
    manifest, predictions, partials, streaming = files(tmp_path, [record(events)])
    write_csv(manifest, [("id", "text"), ("u0", text)])
    if ctm:
        streaming.with_suffix(".ctm").write_text(ctm)
    return score_files(manifest, predictions, partials, streaming)["splits"]["test1"]


ON_TIME = [(1.5, "turn"), (1.8, "turn on"), (2.1, "turn on the"), (2.6, "turn on the light")]
FINAL = (3.0, "turn on the light")


@pytest.mark.parametrize(
    ("events", "latency", "unstable"),
    [
        pytest.param([*ON_TIME, FINAL], 100, 0, id="each word after 100 ms"),
        pytest.param([(1.5, "turn"), FINAL], (100 + 1300 + 1000 + 500) / 4, 0, id="hidden until the end"),
        pytest.param([*ON_TIME, (3.0, "Turn on the light!")], 100, 0, id="case and punctuation"),
        pytest.param([(1.2, "tu"), *ON_TIME, FINAL], 100, 0, id="letter by letter"),
        pytest.param([(1.3, "turn"), *ON_TIME[1:], FINAL], 75, 0, id="before its end"),
        pytest.param([(time, text.replace(" on", " of")) for time, text in ON_TIME] + [FINAL], 400, 25, id="corrected"),
        pytest.param([(time, text.replace(" on", " of")) for time, text in (*ON_TIME, FINAL)], 100, 0, id="wrong"),
        pytest.param([*ON_TIME, (2.7, ""), FINAL], (1600 + 1300 + 1000 + 500) / 4, 100, id="cleared"),
        pytest.param([(1.5, "turn on the"), *ON_TIME[3:], FINAL], (100 + 0 + 100) / 3, 0, id="guessed ahead"),
    ],
)
def test_by_hand(tmp_path, events, latency, unstable):
    found = figures_of(tmp_path, events)
    assert (found["word_latency_ms"], found["unstable_words"]) == pytest.approx((latency, unstable))


def test_a_dictionary_after_the_text_shows_no_word_sooner(tmp_path):
    words = "a and of in is to it that was he she off on off by for at up the an my we or light".split()
    stuffed = [(1.0, "turn " + " ".join(words))]
    stuffed += [
        (time, f"{text} {' '.join(words[start:])}")
        for (time, text), start in zip(ON_TIME, (0, 13, 19, 99), strict=True)
    ]
    found = figures_of(tmp_path, [*stuffed, FINAL])
    assert found["word_latency_ms"] == pytest.approx(300 / 4) and found["unstable_words"] > 400


def test_a_repeated_word_is_timed_each_time(tmp_path):
    ctm = "".join(f"u0 1 {start} 0.3 no\n" for start in (1, 1.5, 2))
    found = figures_of(tmp_path, [(1.5, "no"), (2.0, "no no"), (2.5, "no no no"), (3, "no no no")], ctm, "No, no, no.")
    assert found["word_latency_ms"] == pytest.approx(200) == found["distributions_ms"]["word_latency"]["p90"]


def test_the_word_times_may_be_written_otherwise_than_the_reference(tmp_path):
    ctm = "u0 1 1.0 0.3 IT'S\nu0 1 1.3 0.1 <unk>\nu0 1 1.5 0.3 TWENTY\nu0 1 1.8 0.4 FIVE\n"
    found = figures_of(
        tmp_path, [(1.4, "it's"), (1.9, "it's twenty"), (2.3, "it's twenty five"), (3, "it is 25")], ctm, "It is 25."
    )
    assert (found["word_latency_ms"], found["unstable_words"]) == pytest.approx((100, 0))


def test_without_word_times_the_words_are_spread_evenly(tmp_path):
    found = figures_of(tmp_path, [FINAL], ctm="")
    assert (
        found["word_latency_ms"] == pytest.approx(1000 * (3 - (1 + 1.9 * 2.5 / 4))) and not found["aligned_utterances"]
    )
    streams = ["--partials", tmp_path / "partials.json", "--streaming-manifest", tmp_path / "streaming.csv"]
    assert (
        "evenly spread" in cli("score", tmp_path / "test1.csv", tmp_path / "predict.csv", *streams, "--out", "out").text
    )
    assert "spread evenly" in Path("out/detailed_results.html").read_text()


@pytest.mark.parametrize(
    ("ctm", "cause"),
    [
        ("u0 1 1000 400 turn", "in seconds from the start of the clip"),
        ("u0 1 1.0 turn", "row 1: a CTM line has"),
        ("u0 1 1.0 -1 turn", "negative"),
        ("u0 1 soon 1 turn", "the start is 'soon'"),
        ("call7 1 1.0 1 turn", "no id in common"),
    ],
)
def test_bad_word_times_are_named(tmp_path, ctm, cause):
    with pytest.raises(InputError, match=cause):
        figures_of(tmp_path, [FINAL], ctm)


def word_latency(system):
    return evaluate(transcripts_of("test1", CLIPS, system, 100), Settings(language="en")).stream_estimates[
        "word_latency_ms"
    ]


@pytest.mark.parametrize("wrong", [0, 0.2, 0.5])
@pytest.mark.parametrize("delay_ms", [50, 300, 1200])
def test_a_known_delay_is_measured(delay_ms, wrong):
    assert word_latency(Honest(1, wrong, delay_ms / 1000, spread_s=0)).value == pytest.approx(delay_ms, abs=10)


def hard_words_take_longer(clip):
    return [(word.text, word.end + (0.1 if len(word.text) < 4 else 0.5)) for word in clip.words]


@pytest.mark.parametrize(
    "trick",
    [
        pytest.param(lambda shown: shown[:1], id="the first word"),
        pytest.param(lambda shown: shown[-2:], id="the last words"),
        pytest.param(lambda shown: [each for each in shown if len(each[0]) < 4], id="the easy words"),
        pytest.param(lambda shown: shown if len(shown) < 8 else [], id="the short utterances"),
        pytest.param(lambda shown: [("x", shown[0][1])] * len(shown), id="no right word"),
        pytest.param(lambda shown: [(word, 0) for word in ["the", "a", "and", "to"] * 3], id="babble at once"),
    ],
)
def test_saying_less_does_not_improve_it(trick):
    assert (
        word_latency(lambda clip: trick(hard_words_take_longer(clip))).value
        > word_latency(hard_words_take_longer).value
    )


def test_the_leaderboard_has_them_only_on_request(tmp_path):
    manifest, predictions, partials, streaming = files(tmp_path, [record([(3.0, "turn on")])])

    def columns(**settings):
        arguments = ["--partials", partials, "--streaming-manifest", streaming, "--out", "out"]
        cli(
            "score",
            manifest,
            predictions,
            *arguments,
            "--competition",
            competition_file(tmp_path, **settings),
            status=0,
        )
        return " ".join(read_json(Path("out/scores.json")))

    assert columns() == "eligible cer wer latency_ms ttft_stable_ms ttlt_ms"
    assert columns(latency="words") == "eligible cer wer word_latency_ms latency_ms ttft_stable_ms ttlt_ms"
    assert columns(metrics=["cer", "unstable_words"]) == "eligible cer latency_ms ttft_stable_ms ttlt_ms unstable_words"
    assert (
        "streams nothing" in cli("bundle", "--competition", competition_file(tmp_path, "track1", latency="words")).text
    )
