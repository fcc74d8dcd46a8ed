import pytest

from asr_scoring import InputError, Rules, Settings, score_files
from conftest import cli, read_csv, read_json
from streams import EARLY, GOOD, WRONG, files, record


def broken(paths, **rules):
    return [reason["rule"] for reason in score_files(*paths, Settings(rules=Rules(**rules)))["reasons"]]


@pytest.mark.parametrize(
    ("events", "ttft", "stable"),
    [
        ([(1.2, ""), (1.4, "turn"), (1.9, "turn on"), (3.0, "turn on")], 400, 400),
        ([(0.5, "the"), (1.6, "turn"), (3.0, "turn on")], -500, 600),
        ([(1.3, "go"), (1.5, ""), (1.8, "go"), (3.0, "go")], 300, 800),
        ([(1.3, "we"), (1.5, "we go"), (3.0, "We go.")], 300, 2000),
        ([(1.3, "uh"), (3.0, "")], 2000, 2000),
        ([(1.0, "."), (3.0, ".")], 2000, 2000),
        ([(1.0, "."), (1.4, ". turn"), (3.0, ". turn on")], 400, 400),
        ([(1.0, "um"), (1.4, "turn"), (1.5, "<unk> turn"), (3.0, "Um, turn on")], 400, 400),
        ([(1.0, "u"), (1.4, "u m turn"), (3.0, "u m turn on")], 0, 400),
        ([(3.0, "hello")], 2000, 2000),
        ([(1.1, ""), (3.0, " ")], 2000, 2000),
    ],
)
def test_latency_table(tmp_path, events, ttft, stable):
    figures = score_files(*files(tmp_path, [record(events)]))["splits"]["test1"]
    measured = [figures[key] for key in ("ttft_ms", "ttft_stable_ms", "ttlt_ms", "latency_ms")]
    assert measured == pytest.approx([ttft, stable, 100, (stable + 100) / 2])


def test_percentiles_interpolate_and_a_negative_ttlt_is_left_out(tmp_path):
    records = [record([(time, "turn on")]) for time in (2.0, 3.0, 3.9)]
    spread = score_files(*files(tmp_path, records))["splits"]["test1"]["distributions_ms"]["ttlt"]
    assert [spread[key] for key in ("p50", "p90", "p95")] == pytest.approx([550, 910, 955])


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([GOOD] * 33 + [WRONG] * 66, []),
        ([GOOD] * 33 + [WRONG] * 67, ["unstable_first_word"]),
        ([record([(3.0, "tu")]), record([(3.0, "Turned")])] + [WRONG] * 4, []),
        ([GOOD] + [record([(3.0, "um")])] * 9, []),
        ([record([(3.0, "")])], []),
        ([EARLY] * 5 + [GOOD] * 95, []),
        ([EARLY] * 5 + [GOOD] * 94, ["early_first_word"]),
        ([record([(1.0, "turn"), (3.0, "turn on")])], []),
        ([record([(0.5, "um"), (1.4, "um turn"), (3.0, "um turn on")])], []),
        ([record([(0.5, ". turn"), (3.0, "turn on")])], ["early_first_word"]),
        ([record([(3.0, "unk turn on")])], []),
        ([GOOD, None], ["inconsistent_passes"]),
    ],
)
def test_both_sides_of_each_threshold(tmp_path, records, expected):
    assert broken(files(tmp_path, records)) == expected


@pytest.mark.parametrize(
    ("pass1", "agree"), [(["Turn on!"] * 2, True), (["turn on", "turn"], False), (["turn on"], False)]
)
def test_passes_are_compared_normalized(tmp_path, pass1, agree):
    assert broken(files(tmp_path, [GOOD, GOOD], "test2", pass1)) == ["inconsistent_passes"] * (not agree)


@pytest.mark.parametrize(("split", "count"), [("test1", 3), ("Test2", 1), ("Dev", 3)])
def test_which_rules_apply_to_a_split(tmp_path, split, count):
    assert len(broken(files(tmp_path, [EARLY, WRONG, WRONG, WRONG], split, ["x"] * 4))) == count


@pytest.mark.parametrize("split", ["test2", "final"])
def test_a_setting_decides_which_splits_are_exempt(tmp_path, split):
    paths = files(tmp_path, [EARLY], split)
    assert broken(paths, exempt_splits=["FINAL", "test2"]) == []
    assert broken(paths, exempt_splits=[]) == ["early_first_word"]
    signature = score_files(*paths)["signature"]
    assert f"exempt_splits:{'test2' if split == 'test2' else 'none'}" in signature


def test_max_cer(tmp_path):
    paths = files(tmp_path, [GOOD] * 3 + [record([(3.0, "")])])
    assert [broken(paths, max_cer=most) for most in (25, 24.99, False)] == [[], ["max_cer"], []]
    assert score_files(*paths[:2], settings=Settings(kind="track1", rules=Rules(max_cer=20)))["verdict"] == "rejected"
    for mistake in 0.6, True, "60%", float("nan"):
        with pytest.raises(ValueError, match="in percent, such as 60"):
            Rules(max_cer=mistake)


def test_rules_are_settings(tmp_path):
    paths = files(tmp_path, [EARLY, WRONG, WRONG, WRONG], pass1=["x"] * 4)
    assert broken(paths, unstable_first_word=False, early_first_word=0.25, inconsistent_passes=False) == []


def test_a_rejected_submission_has_every_column_and_its_mismatches_listed(tmp_path):
    manifest, predictions, partials, streaming = files(tmp_path, [GOOD], pass1=["turn off"])
    cli(
        "score",
        manifest,
        predictions,
        "--partials",
        partials,
        "--streaming-manifest",
        streaming,
        "--out",
        tmp_path,
        status=1,
    )
    scores = read_json(tmp_path / "scores.json")
    assert list(scores) == ["eligible", "cer", "wer", "latency_ms", "ttft_stable_ms", "ttlt_ms"]
    assert list(scores.values()) == pytest.approx([0, 200 / 7, 50, 250, 400, 100])
    assert read_csv(tmp_path / "test1.mismatches.csv") == [{"id": "u0", "pass1": "turn off", "pass2": "turn on"}]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (record([(float("nan"), "a"), (3.0, "a")]), "event 1: time is 'nan'"),
        (record([(2.0, "a"), (1.5, "a"), (3.0, "a")]), "event 2: time runs backwards"),
        (record([(3.0, "a")], start=5), "runs backwards"),
        (record([(3.0, ["a"])]), "not a string"),
        (record([(1.0, "a")] * 100_001), "limit of 100,000"),
        ({"events": GOOD["events"]}, "'timing' is missing"),
        ({**GOOD, "events": GOOD["events"][:1]}, "final_visible"),
    ],
)
def test_bad_partials_are_named(tmp_path, bad, cause):
    with pytest.raises(InputError, match=rf"partials\.json, id 'u0'.*{cause}"):
        score_files(*files(tmp_path, [bad], pass1=["a"]))


def test_broken_json_is_named(tmp_path):
    paths = files(tmp_path, [GOOD])
    paths[2].write_text(paths[2].read_text()[:-9])
    with pytest.raises(InputError, match=r"partials\.json, row 1.*cut short"):
        score_files(*paths)
